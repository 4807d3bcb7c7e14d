"""A sound device, reached through the process that holds its stream."""

import json
import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from phonotope.audio import host
from phonotope.errors import InputError

logger = logging.getLogger(__name__)

_MAX_ENDING_SECONDS = 2.0


class SoundError(InputError):
    """A sound device is missing or has failed."""


class Device:
    """A sound process, which serves one request at a time.

    `noun` names the device in error messages. `ask` and `messages` block, so call them on a thread.
    """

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
        self._in = self._process.stdin
        self._out = self._process.stdout
        self._sending = threading.Lock()
        self._failed = False

    @property
    def alive(self) -> bool:
        """False as soon as it reports a failure, though its process takes a moment to end."""
        return not self._failed and self._process.poll() is None

    def request(self, **request: Any) -> None:
        self.send(host.REQUEST, json.dumps(request).encode())

    def ask(self, **request: Any) -> Any:
        """Send a request, and wait for its answer."""
        self.request(**request)
        return next(json.loads(text) for kind, text in self.messages() if kind == host.ANSWER)

    def send(self, kind: bytes, content: bytes = b"") -> None:
        # If the process is gone, `messages` says why.
        with self._sending, suppress(OSError, ValueError):
            self._in.write(host.HEADER.pack(kind, len(content)) + content)
            self._in.flush()

    def messages(self) -> Iterator[tuple[bytes, bytes]]:
        """Each message's kind and content. Raises SoundError once the process is gone."""
        cause = "its driver ended unexpectedly"
        for kind, content in host.read_messages(self._out):
            if kind == host.FAILED:
                cause = content.decode()
                self._failed = True
                logger.warning("The %s failed: %s", self._noun, cause)
            else:
                yield kind, content
        self._failed = True
        raise SoundError(f"The {self._noun} cannot be used: {cause}.")

    def interrupt(self) -> None:
        """End the process, from any thread and without waiting."""
        # It puts off SIGTERM while PortAudio starts, since dying then can block other programs.
        self._process.terminate()
        last_resort = threading.Timer(_MAX_ENDING_SECONDS, self._process.kill)
        last_resort.daemon = True
        last_resort.start()

    def close(self) -> None:
        self.interrupt()
        self._process.wait()
        with suppress(OSError):
            self._in.close()
        self._out.close()


def microphones() -> list[str]:
    """The names of the input devices that are connected now."""
    with closing(Device("microphone")) as device:
        return list(device.ask(do="list"))
