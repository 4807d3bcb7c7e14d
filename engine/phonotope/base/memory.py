"""Refuses work that cannot fit, before it starts."""

import psutil

from phonotope.errors import InputError

_ALWAYS_FITS = 32 << 20


def require_memory(needed: float, what: str) -> None:
    """Raise an InputError that names `what` unless `needed` more bytes can be had."""
    if needed < _ALWAYS_FITS:
        return
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, max(0, cap - process.memory_info().vms))
    if needed > free:
        raise InputError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. "
            "Use fewer rows, fewer columns or a smaller model."
        )
