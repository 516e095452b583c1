"""A language server and checker for TVMScript."""
