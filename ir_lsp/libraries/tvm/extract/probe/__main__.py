"""Prints one release's names as JSON: the installed TVM's, or those of the source directory given as the argument."""

import contextlib
import json
import sys

from .stubs import install_source_importer
from .walk import describe_tvm

if __name__ == "__main__":
    for directory in sys.argv[1:]:
        install_source_importer(directory)
    with contextlib.redirect_stdout(sys.stderr):
        sections = describe_tvm()
    json.dump(sections, sys.stdout)
