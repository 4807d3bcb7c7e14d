"""Keeps the finished parts of a long job on disk, so that it can go on after a crash."""

import json
import time
from contextlib import suppress
from typing import Any

from phonotope.base.atomic import writing
from phonotope.base.folders import state_folder

_MAX_AGE_SECONDS = 30 * 24 * 3600


class Journal:
    """JSON values by key, one to a line. Only their positions in the file stay in memory."""

    def __init__(self, kind: str, name: str) -> None:
        """`name` is a digest of all that the values depend on, apart from their keys."""
        self._path = state_folder(kind) / f"{name}.jsonl"
        self._positions: dict[str, int] = {}
        for other in self._path.parent.iterdir():
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _MAX_AGE_SECONDS:
                    other.unlink()
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            position = 0
            for line in file:
                with suppress(ValueError, TypeError):  # A crash may have cut a line short.
                    key, _ = json.loads(line)
                    self._positions[key] = position
                position += len(line)

    def __contains__(self, key: str) -> bool:
        return key in self._positions

    def __getitem__(self, key: str) -> Any:
        with self._path.open("rb") as file:
            file.seek(self._positions[key])
            return json.loads(file.readline())[1]

    def __setitem__(self, key: str, value: Any) -> None:
        # The line break comes first, to end a line that a crash cut short.
        line = b"\n" + json.dumps([key, value], separators=(",", ":")).encode()
        with writing(self._path), self._path.open("ab") as file:
            file.write(line)
            file.flush()
            self._positions[key] = file.tell() - len(line) + 1

    def discard(self) -> None:
        """Once the job is done. Kept longer, the values could outlive a change to a plugin."""
        self._path.unlink(missing_ok=True)
