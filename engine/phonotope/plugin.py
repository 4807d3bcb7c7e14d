"""All that a plugin imports from Phonotope. The built-in plugins use nothing else.

The names are listed in `plugin.pyi`, where editors and type checkers read them too. Each is
imported when it is first used, so that declaring a plugin loads neither scikit-learn nor numba.
"""

import ast
from pathlib import Path
from typing import Any


def _modules_by_name() -> dict[str, str]:
    """The module from which the stub imports each name."""
    stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
    return {
        alias.name: statement.module
        for statement in stub.body
        if isinstance(statement, ast.ImportFrom) and statement.module
        for alias in statement.names
    }


_MODULES_BY_NAME = _modules_by_name()
__all__ = sorted(_MODULES_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Unlike `import_module`, this also finds a name that is itself a module, such as `palette`.
    module = __import__(_MODULES_BY_NAME[name], fromlist=[name])
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
