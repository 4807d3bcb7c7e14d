"""Lets a process go without kernels that only save time, until they have been compiled.

The search's first pass in bytes saves milliseconds on a small corpus, and takes seconds to compile.
The window's workers therefore train a first map without it, and compile it afterwards.
"""

from pathlib import Path
from typing import Any

_LONG_WORK = 2e10
"""Multiply-adds in one pass. Training that repeats such passes repays the wait."""

_deferring = False


def defer_compiling(defer: bool) -> None:
    """Whether this process leaves optional kernels uncompiled for short work."""
    global _deferring
    _deferring = defer


def is_worth_calling(kernel: Any, work: float) -> bool:
    """Whether to use an optional kernel for a pass of `work` multiply-adds."""
    if not _deferring or work >= _LONG_WORK or kernel.signatures:
        return True
    # Another process may have compiled it meanwhile.
    folder = kernel.stats.cache_path
    return folder is not None and any(Path(folder).glob(f"*.{kernel.__qualname__}-*.nbi"))
