"""Runs young-generation collections between edits, and unfreezes for a full collection only when idle.

`ir-lsp` sets the thresholds so high that automatic collections are rare.
"""

import gc

_PERIODS = {2: 64, 1: 8, 0: 1}  # by generation, the number of analyses between two collections
_FROZEN_PERIOD = 1024  # analyses, after which edits have made some frozen objects unreachable


class GcPolicy:
    def __init__(self) -> None:
        self._analysis_count = 0
        self._has_frozen_garbage = False
        gc.freeze()  # the imported modules

    def on_analysis_finished(self, was_slow: bool) -> None:
        self._analysis_count += 1
        if was_slow:
            gc.freeze()  # excludes the objects of a large file from the collections between edits
        else:
            gc.collect(max(generation for generation, period in _PERIODS.items() if self._analysis_count % period == 0))
        self._has_frozen_garbage |= self._analysis_count % _FROZEN_PERIOD == 0

    def on_large_document_closed(self) -> None:
        self._has_frozen_garbage = True

    def on_idle(self) -> None:
        if self._has_frozen_garbage:
            self._has_frozen_garbage = False
            gc.unfreeze()
            gc.collect()
            gc.freeze()
