"""The modeled libraries: the names, signatures and renames of each of their releases."""
