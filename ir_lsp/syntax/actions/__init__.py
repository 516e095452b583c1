"""The grammar's semantic actions. Each takes the production's start and end offsets, then its symbols' values."""
