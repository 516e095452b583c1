"""The header of a module that TVM printed, in which the imports are comments."""

import re

_PRINTED_IMPORT = re.compile(r"^\ufeff?# from tvm\.script import (\w+) as (\w+)\s*$", re.MULTILINE)


def find_printed_imports(text: str) -> list[tuple[str, str]]:
    """Return the bound name and the module of each commented import before the first decorator of `text`."""
    header = text[: max(text.find("@"), 0)].replace("\r", "\n")
    return [(name, f"tvm.script.{module}") for module, name in _PRINTED_IMPORT.findall(header)]


def is_printed_module(text: str) -> bool:
    return bool(find_printed_imports(text))
