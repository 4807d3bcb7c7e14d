"""Python's garbage collector, in the processes that Phonotope starts."""

import gc

_ALLOCATIONS = 20_000


def collect_seldom() -> None:
    """Importing and compiling make many lasting objects, which by default are scanned too often.

    Those scans take a tenth of a short command's time. A library must leave this to its caller.
    """
    gc.set_threshold(_ALLOCATIONS)
