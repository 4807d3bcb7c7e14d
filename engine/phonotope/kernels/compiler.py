"""The one way in which a function is compiled."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, but NaN must stay NaN: it marks a missing value.
_FAST = {"reassoc", "contract", "nsz", "arcp"}


@cache
def _stamp(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


def kernel(function: F) -> F:
    """Compile on first call, without the GIL, and keep the code on disk.

    It may call kernels of its own folder and of this one. numba notices only a change of the
    function's own file, so a stamp of both folders goes into the name that it caches under.
    """
    stamp = _stamp(Path(__file__).parent) + _stamp(Path(inspect.getfile(function)).parent)
    function.__qualname__ += f"_{stamp:x}"
    options = {"nogil": True, "cache": True, "fastmath": _FAST, "error_model": "numpy"}
    return cast(F, numba.njit(**options, no_cfunc_wrapper=True)(function))


def inlined(function: F) -> F:
    """A small helper for kernels, compiled into each caller."""
    options = {"fastmath": _FAST, "error_model": "numpy", "forceinline": True}
    return cast(F, numba.njit(**options, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))
