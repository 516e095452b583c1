from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.release import VersionRange
from ir_lsp.libraries.tvm.library import TVM


def make_release(oldest, newest=None):
    return VersionRange((0, oldest), (0, newest or oldest))


def find_symbol(path, oldest, newest=None):
    return get_api(TVM, make_release(oldest, newest)).find_symbol(path)
