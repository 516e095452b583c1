"""Files, their text, spans and line indexes."""
