"""A digest of the code that computes a front end's frames, so that the cache notices a change.

Frames from an encoder take hours to make, so the digest covers no more than it must: the front
end's modules, what they import from their own package, and the engine's signal processing and
numerics as far as they import them.
"""

import hashlib
import re
import sys
from collections.abc import Collection, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_ENGINE = "phonotope"
_PLUGIN_INTERFACE = "phonotope.plugin"
_COMPUTING_FOLDERS = ("phonotope.audio.", "phonotope.numerics.")
_RESAMPLING = "phonotope.audio.files"
"""Mixes the channels and resamples, before any front end."""

_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)
_IMPORTED_NAME = re.compile(r"(?:^|[,(])\s*([\w.]+)")


@cache
def code_stamp(front_end: type) -> str:
    digest = hashlib.sha256()
    for path in source_files(front_end):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def source_files(front_end: type) -> list[Path]:
    """The files that the stamp covers, sorted by the names of their modules.

    Imports are read from the source, since front ends import their heavy parts only when they run.
    """
    waiting = [_RESAMPLING, *(base.__module__ for base in front_end.__mro__)]
    own_packages = {module.partition(".")[0] for module in waiting}
    own_packages -= {_ENGINE, *sys.stdlib_module_names}
    files: dict[str, Path] = {}
    while waiting:
        module = waiting.pop()
        if module in files or not _computes_frames(module, own_packages):
            continue
        path = _file_of(module)
        if path is not None:
            files[module] = path
            waiting += _imported_modules(module, path)
    return [files[module] for module in sorted(files)]


def _computes_frames(module: str, own_packages: Collection[str]) -> bool:
    return module.startswith(_COMPUTING_FOLDERS) or module.partition(".")[0] in own_packages


def _file_of(module: str) -> Path | None:
    """The source of a module within a loaded package; None if the name is not a module's."""
    package, *parts = module.split(".")
    loaded = sys.modules[package]
    candidates = []
    if not parts and getattr(loaded, "__file__", None):
        candidates.append(Path(str(loaded.__file__)))
    for folder in getattr(loaded, "__path__", ()):
        base = Path(folder, *parts)
        candidates += [base / "__init__.py", base.with_suffix(".py")]
    return next((path for path in candidates if path.is_file()), None)


def _imported_modules(module: str, path: Path) -> Iterator[str]:
    """Every name in the file's imports that could be a module."""
    package = module
    if path.name != "__init__.py":
        package = module.rpartition(".")[0]
    for origin, name in _imports(path):
        if not origin:
            yield name
            continue
        if origin == _PLUGIN_INTERFACE:
            origin = _origins_of_plugin_names().get(name, origin)
        if package:
            origin = resolve_name(origin, package)
        yield from (origin, f"{origin}.{name}")


@cache
def _origins_of_plugin_names() -> dict[str, str]:
    """The module behind each name that `phonotope.plugin` re-exports."""
    stub = Path(str(sys.modules[_ENGINE].__file__)).with_name("plugin.pyi")
    return {name: origin for origin, name in _imports(stub)}


def _imports(path: Path) -> Iterator[tuple[str, str]]:
    """(origin, name) for each `from origin import name`, and ("", name) for each `import name`."""
    source = path.read_bytes().decode(errors="replace")
    for origin, names in _IMPORT.findall(source):
        for name in _IMPORTED_NAME.findall(names):
            yield origin, name
