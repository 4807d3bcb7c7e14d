"""A sound device, reached through the process that holds its stream."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from phonotope.audio import host
from phonotope.errors import InputError


class SoundError(InputError):
    """A sound device is missing or has failed."""


class Device:
    """Serves one request. `interrupt` returns at once; the rest may wait, so use a thread."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", host.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._in, self._out = self._process.stdin, self._process.stdout

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, **request: Any) -> Any:
        self.send(json.dumps(request).encode() + b"\n")
        return next(json.loads(text) for kind, text in self.messages() if kind == host.ANSWER)

    def send(self, content: bytes) -> None:
        # If the process is gone, `messages` says why.
        with suppress(OSError):
            self._in.write(content)
            self._in.flush()

    def end_sending(self) -> None:
        with suppress(OSError):
            self._in.close()

    def messages(self) -> Iterator[tuple[bytes, bytes]]:
        """Kinds and contents, without end: it raises SoundError once the process is gone."""
        cause = "its driver ended unexpectedly"
        while len(header := self._out.read(host.HEADER.size)) == host.HEADER.size:
            kind, size = host.HEADER.unpack(header)
            content = self._out.read(size)
            if kind == host.FAILED:
                cause = content.decode()
            elif len(content) == size:
                yield kind, content
        raise SoundError(f"The {self._noun} cannot be used: {cause}.")

    def interrupt(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.interrupt()
        self._process.wait()
        self.end_sending()
        self._out.close()


def microphones() -> list[str]:
    """The input devices that are connected now."""
    with closing(Device("microphone")) as device:
        return list(device.ask(do="list"))
