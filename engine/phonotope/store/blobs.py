"""The heavy parts of a project, which stay on disk until they are looked at.

A part never changes. It lies in the working folder until a save moves it into the project file.
"""

import io
import os
import shutil
import threading
import uuid
import weakref
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from phonotope.base import container
from phonotope.base.arrays import Array
from phonotope.base.atomic import replacing
from phonotope.base.memory import require_memory
from phonotope.model import loading
from phonotope.model.archive import RECORD_GROUP
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot
from phonotope.store.snapshotfile import read_snapshots, write_snapshots

_MAX_LOADED_BYTES = 128 << 20


@dataclass(frozen=True, eq=False)
class StoredPart:
    """One `.npz` file of a project, and the function that reads it."""

    blobs: "BlobStore"
    name: str
    read: Callable[[IO[bytes], str], Any]

    def load(self) -> Any:
        return self.blobs.load(self)


class StoredSnapshots(Sequence[Snapshot]):
    """Snapshots that are read from their part when one is first looked at."""

    def __init__(self, part: StoredPart, count: int) -> None:
        self.part, self._count = part, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.part.load()[index]

    def __iter__(self) -> Iterator[Snapshot]:
        yield from self.part.load()

    def __reduce__(self) -> Any:
        return list, (list(self),)


class StoredArrays(Mapping[str, Array]):
    """The arrays of one stage of a stored model, or of its training record, read on first use."""

    def __init__(self, part: StoredPart, group: str) -> None:
        self.part, self._group = part, group

    def _arrays(self) -> Mapping[str, Array]:
        model: Model = self.part.load()
        if self._group == RECORD_GROUP:
            return model.training_record
        return model.stages[int(self._group)].arrays

    def __len__(self) -> int:
        return len(self._arrays())

    def __getitem__(self, name: str) -> Array:
        return self._arrays()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays())

    def __reduce__(self) -> Any:
        return dict, (dict(self._arrays()),)


class BlobStore:
    """Writes parts, finds them in the working folder or the project file, and caches reads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.archive: zipfile.ZipFile | None = None
        """Held open, so that the parts outlive a move of the file."""
        self._lock = threading.RLock()
        self._live_parts: weakref.WeakSet[StoredPart] = weakref.WeakSet()
        self._models: weakref.WeakKeyDictionary[Model, StoredPart] = weakref.WeakKeyDictionary()
        self._loaded: OrderedDict[str, tuple[Any, int]] = OrderedDict()

    def model(self, name: str, header: Mapping[str, Any]) -> Model:
        """A model whose arrays are read from the part `name` when they are first used."""
        part = self._part(name, loading.read_model)
        model = loading.assemble(header, lambda group: StoredArrays(part, group))
        self._models[model] = part
        return model

    def snapshots(self, name: str, count: int) -> StoredSnapshots:
        return StoredSnapshots(self._part(name, read_snapshots), count)

    def put_model(self, model: Model) -> str:
        """Write the model unless it is stored already, and return the name of its part."""
        if model not in self._models:
            name = self._write(model.write)
            self._models[model] = self._part(name, loading.read_model)
        return self._models[model].name

    def put_snapshots(self, snapshots: Sequence[Snapshot]) -> StoredSnapshots:
        if isinstance(snapshots, StoredSnapshots) and snapshots.part.blobs is self:
            return snapshots
        name = self._write(lambda file: write_snapshots(snapshots, file))
        self._cache(name, list(snapshots), self.size(name))
        return self.snapshots(name, len(snapshots))

    def has(self, name: str) -> bool:
        """Whether the part is in the working folder or in the project file."""
        try:
            self.size(name)
        except (KeyError, OSError):
            return False
        return True

    def size(self, name: str) -> int:
        """In bytes."""
        if self.archive is None or (self.folder / name).is_file():
            return (self.folder / name).stat().st_size
        return self.archive.getinfo(name).file_size

    def open(self, name: str) -> IO[bytes]:
        if self.archive is None or (self.folder / name).is_file():
            return (self.folder / name).open("rb")
        return self.archive.open(name)

    def load(self, part: StoredPart) -> Any:
        """The part's content, from a cache of those read most recently."""
        with self._lock:
            if part.name in self._loaded:
                self._loaded.move_to_end(part.name)
                return self._loaded[part.name][0]
            label = f"The project's {part.name}"
            with container.reading(label), self.open(part.name) as file:
                require_memory(2 * (size := self.size(part.name)), "Reading this run")
                value = part.read(io.BytesIO(file.read()), label)
            self._cache(part.name, value, size)
            return value

    def replace_archive(self, written: Path, target: Path) -> None:
        """Rename a newly written project file to `target`, and read from it from now on."""
        with self._lock:
            with zipfile.ZipFile(written) as new:
                carried = set(new.namelist())
            # Undo may bring a deleted run back, so its parts move to the working folder.
            for name in {part.name for part in self._live_parts} - carried:
                if not (self.folder / name).is_file():
                    with self.open(name) as old, (self._part_path(name)).open("wb") as kept:
                        shutil.copyfileobj(old, kept)
            previous = self.archive
            try:
                written.replace(target)
            except PermissionError:
                # On a mapped drive or through a junction, one file has two paths.
                held = previous and previous.filename and os.path.realpath(previous.filename)
                if previous is None or held != os.path.realpath(target):
                    raise
                # Windows does not replace a file that is open.
                previous.close()
                try:
                    written.replace(target)
                finally:
                    self.archive = zipfile.ZipFile(target)
                return
            self.archive = zipfile.ZipFile(target)
            if previous is not None:
                previous.close()

    def close(self) -> None:
        with self._lock:
            if self.archive is not None:
                self.archive.close()

    def _part(self, name: str, read: Callable[[IO[bytes], str], Any]) -> StoredPart:
        with self._lock:
            self._live_parts.add(part := StoredPart(self, name, read))
        return part

    def _part_path(self, name: str) -> Path:
        (self.folder / name).parent.mkdir(exist_ok=True)
        return self.folder / name

    def _write(self, write: Callable[[IO[bytes]], None]) -> str:
        name = f"parts/{uuid.uuid4().hex}.npz"
        with replacing(self._part_path(name)) as temporary, temporary.open("wb") as file:
            write(file)
        return name

    def _cache(self, name: str, value: Any, size: int) -> None:
        with self._lock:
            self._loaded[name] = value, size
            total = sum(size for _, size in self._loaded.values())
            while total > _MAX_LOADED_BYTES and len(self._loaded) > 2:
                total -= self._loaded.popitem(last=False)[1][1]
