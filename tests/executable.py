"""The installed `ir-lsp` program."""

import os
import sysconfig

IR_LSP = os.path.join(sysconfig.get_path("scripts"), "ir-lsp")
