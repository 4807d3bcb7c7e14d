"""Each recording's fingerprint, signature and length, cached while its file is unchanged."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from phonotope.plugin import (
    InputError,
    cache_folder,
    file_digest,
    file_stamp,
    open_audio,
    reading,
    replacing,
    sound_signature,
)

_SETTLED_NS = 2_500_000_000
"""File times can be two seconds coarse, so a newer file could change again without a trace."""


class Probe(NamedTuple):
    fingerprint: str
    sound: str
    rate: int
    channels: int
    seconds: float
    stamp: tuple[int, ...]


class Probes:
    """The cached probes of one folder. A cache that is damaged or cannot be saved is ignored."""

    def __init__(self, root: Path) -> None:
        self._name = hashlib.sha256(os.fsencode(root)).hexdigest()[:32] + "-2.json"
        self._known: dict[str, Any] = {}
        self._changed = False
        with suppress(OSError, ValueError):
            check, _, body = (cache_folder("index") / self._name).read_bytes().partition(b"\n")
            if check == _checksum(body):
                self._known = json.loads(body)

    def of(self, path: Path) -> Probe:
        with reading(path):
            stamp, known = file_stamp(path), self._known.get(str(path))
            if known and tuple(known[-1]) == stamp:
                return Probe(*known)._replace(stamp=stamp)
            settled = time.time_ns() - max(stamp[1:3]) > _SETTLED_NS
            with open_audio(path) as audio:
                if not audio.frames:
                    raise InputError(f"{path.name} holds no sound.")
                sound = sound_signature(audio)
            digest = file_digest(path)
            probe = Probe(digest, sound, audio.rate, audio.channels, audio.seconds, stamp)
        if not settled:
            return probe._replace(stamp=())
        self._known[str(path)] = probe
        self._changed = True
        return probe

    def save(self) -> None:
        if self._changed:
            body = json.dumps(self._known).encode()
            with (
                suppress(OSError, InputError),
                replacing(cache_folder("index") / self._name) as new,
            ):
                new.write_bytes(_checksum(body) + b"\n" + body)


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
