"""Hover, hints, completion, navigation and fixes, as plain data."""
