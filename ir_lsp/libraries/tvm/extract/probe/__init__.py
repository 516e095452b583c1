"""Describes the API of one TVM release, as the top-level package `probe` of that release's interpreter.

It must run on Python 3.11, and so imports nothing of `ir_lsp`.
"""
