"""The user's files and settings: which files are checked, how they are read, and what is reported."""
