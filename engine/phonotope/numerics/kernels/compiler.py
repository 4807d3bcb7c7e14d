"""The one way in which a function is compiled."""

import inspect
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from phonotope.base.folders import cache_folder

_log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, but NaN must stay NaN: it marks a missing value.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_SHARED_FOLDERS = (Path(__file__).parent, Path(__file__).parents[1] / "search")


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, which here loads a kernel without setting up the whole compiler.

    numba would first import all its implementations, and SciPy's linear algebra with them. That
    is a third of a short command's time, and compiled code needs only numba's memory manager.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: F) -> F:
    """Compile on first call, without the GIL, and keep the code on disk.

    It may call the shared kernels, the searches, and kernels of its own folder. numba notices only
    a change to the function's own file, so a checksum of those folders goes into its cached name.
    """
    checksum = sum(map(_checksum, (*_SHARED_FOLDERS, Path(inspect.getfile(function)).parent)))
    function.__qualname__ += f"_{checksum:x}"
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    compiled = numba.njit(**options, no_cfunc_wrapper=True)(function)
    _enable_caching(compiled)
    return cast(F, compiled)


def _enable_caching(compiled: Any) -> None:
    """Where numba can write neither beside the source nor at home, use Phonotope's own cache."""
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(compiled.py_func)
        return
    usual = numba.config.CACHE_DIR
    try:
        numba.config.CACHE_DIR = str(cache_folder("numba"))
        compiled._cache = _KernelCache(compiled.py_func)
    except (OSError, RuntimeError):
        _log.info("No folder can hold compiled code, so %s is not cached.", compiled.__name__)
    finally:
        numba.config.CACHE_DIR = usual


def inlined(function: F) -> F:
    """A small helper for kernels, compiled into each caller."""
    options = {"fastmath": _FAST_MATH, "error_model": "numpy", "forceinline": True}
    return cast(F, numba.njit(**options, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))
