"""The sound process, which holds one PortAudio stream at a time. `device.Device` talks to it.

In a process of its own, a stream on a frozen device can be ended (closing it would hang), and a
busy window cannot keep the callback waiting. It imports no NumPy, so that it starts quickly.
Messages go both ways on its standard streams, each a HEADER and then its content.
"""

import json
import os
import queue
import signal
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NoReturn

HEADER = struct.Struct("<cI")
"""A message's kind, and the length of its content in bytes."""
REQUEST, END, STOP = b"R", b"E", b"X"
"""To the process: a request in JSON; no more samples will come; drop those not yet played."""
SAMPLES = b"S"
"""Either way: interleaved float32 samples."""
ANSWER, LOST, PLAYED, FAILED, ALIVE = b"A", b"L", b"P", b"F", b"."
"""From the process: JSON; input was dropped; frames written so far; a fatal cause; a heartbeat."""

_BLOCK_SECONDS = 0.01
_OUTPUT_BUFFER_SECONDS = 0.05
_INPUT_BUFFER_SECONDS = 0.02
_MAX_STALL_SECONDS = 1.25
_MAX_OPENING_SECONDS = 10.0
_FRESH_LIST_SECONDS = 0.5


def read_messages(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each message's kind and content, until the stream ends."""
    while len(header := stream.read(HEADER.size)) == HEADER.size:
        kind, size = HEADER.unpack(header)
        if len(content := stream.read(size)) == size:
            yield kind, content


@contextmanager
def _termination_deferred() -> Iterator[None]:
    """Hold SIGTERM back in this thread, and for good in any thread that it starts meanwhile.

    As PortAudio starts on Linux, it has JACK open a database in shared memory. A process that dies
    then can leave it locked, and all the user's programs that use PortAudio hang until a restart.
    """
    if sys.platform == "win32":
        yield
    else:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


def _terminate() -> None:
    """End this process without PortAudio's exit handler, which can hang."""
    os.kill(os.getpid(), signal.SIGTERM)


class _Host:
    def __init__(self) -> None:
        # Sound libraries print to standard output, which would corrupt the messages.
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._sending = threading.Lock()
        self._inbox: queue.SimpleQueue[tuple[bytes, bytes]] = queue.SimpleQueue()
        self._busy = threading.Event()
        self._stopping = threading.Event()
        self._deadline: float | None = None
        self._listed_at = 0.0
        self._sounddevice: Any = None

    def send(self, kind: bytes, content: bytes = b"") -> None:
        with self._sending:
            try:
                self._out.write(HEADER.pack(kind, len(content)) + content)
                self._out.flush()
            except OSError:  # The parent is gone.
                _terminate()

    def fail(self, cause: str) -> NoReturn:
        self.send(FAILED, cause.encode())
        os._exit(1)

    def expect_within(self, seconds: float | None) -> None:
        """Fail unless this is called again in time. None lifts the deadline."""
        if seconds is None:
            self._deadline = None
        else:
            self._deadline = time.monotonic() + seconds

    def watch(self) -> NoReturn:
        """A dead device ends its stream without an error, and a frozen one leaves it active."""
        late = False
        while True:
            self._busy.wait()
            time.sleep(0.15)
            # It must be late twice in a row, or waking from a suspend would count.
            was_late = late
            deadline = self._deadline
            late = deadline is not None and time.monotonic() > deadline
            if late and was_late:
                self.fail("it stopped answering, and may have been unplugged")
            self.send(ALIVE)

    def receive(self) -> None:
        """Queue the parent's messages. STOP takes effect before the samples that precede it."""
        for kind, content in read_messages(sys.stdin.buffer):
            if kind == STOP:
                self._stopping.set()
            elif kind == REQUEST:  # The parent sends none until the last playback has ended.
                self._stopping.clear()
            self._inbox.put((kind, content))
        _terminate()  # The parent is gone.

    def serve(self) -> NoReturn:
        while True:
            kind, content = self._inbox.get()
            if kind != REQUEST:  # It is left over from a playback that has ended.
                continue
            self.expect_within(_MAX_OPENING_SECONDS)
            self._busy.set()
            with _termination_deferred():
                self._list_devices()
            match json.loads(content):
                case {"do": "list"}:
                    self.send(ANSWER, json.dumps(list(self._microphones())).encode())
                case {"do": "capture", "device": name}:
                    self._capture(name)
                case {"do": "play"}:
                    self._play()
            self.expect_within(None)
            self._busy.clear()

    def _list_devices(self) -> None:
        """PortAudio lists the devices only as it starts, so restart it to see new headphones."""
        if time.monotonic() < self._listed_at + _FRESH_LIST_SECONDS:
            return
        if self._sounddevice is None:
            try:
                import sounddevice
            except OSError:
                self.fail("the PortAudio library is not installed")
            self._sounddevice = sounddevice
        else:  # sounddevice has no public way to do this.
            self._sounddevice._terminate()
            self._sounddevice._initialize()
        self._listed_at = time.monotonic()

    def _microphones(self) -> dict[str, int]:
        """Device numbers by name, since numbers change as devices come and go."""
        devices: dict[str, int] = {}
        host_api = self._sounddevice.default.hostapi  # Windows lists each device once per API.
        for device in self._sounddevice.query_devices():
            if device["max_input_channels"] and device["hostapi"] == host_api:
                name, number = device["name"], device["index"]
                devices[f"{name} ({number})" if name in devices else name] = number
        return devices

    def _open(self, kind: str, device: int | None, channels: int, **settings: Any) -> Any:
        """Start a stream at the device's own rate; with all its channels if it refuses fewer."""
        sounddevice = self._sounddevice
        if device is None and sounddevice.default.device[kind] < 0:
            self.fail("none was found")
        about = sounddevice.query_devices(device, kind)
        rate = round(about["default_samplerate"])
        max_channels = about[f"max_{kind}_channels"]
        settings |= {"device": device, "samplerate": rate, "dtype": "float32"}
        settings |= {"blocksize": round(rate * _BLOCK_SECONDS)}
        if kind == "input":
            create = sounddevice.RawInputStream
        else:
            create = sounddevice.RawOutputStream
        try:
            stream = create(channels=min(channels, max_channels), **settings)
        except sounddevice.PortAudioError:
            stream = create(channels=max_channels, **settings)
        stream.start()
        self.send(ANSWER, json.dumps({"rate": rate, "channels": stream.channels}).encode())
        return stream

    def _capture(self, name: str | None) -> None:
        microphones = self._microphones()
        if name is not None and name not in microphones:
            self.fail(f"{name} is not connected")
        blocks: queue.SimpleQueue[tuple[bytes, bool]] = queue.SimpleQueue()

        def callback(samples: Any, count: int, when: Any, status: Any) -> None:
            self.expect_within(_MAX_STALL_SECONDS)
            blocks.put((bytes(samples), status.input_overflow))

        # In stereo, since the system's own mix to mono would cancel an inverted channel.
        device = None if name is None else microphones[name]
        with self._open("input", device, 2, callback=callback, latency=_INPUT_BUFFER_SECONDS):
            while True:
                samples, overflowed = blocks.get()
                if overflowed:
                    self.send(LOST)
                self.send(SAMPLES, samples)

    def _play(self) -> None:
        stream = self._open("output", None, 1, latency=_OUTPUT_BUFFER_SECONDS)
        frame_bytes = 4 * stream.channels
        written = 0
        for block in self._blocks_to_play(frame_bytes * stream.blocksize):
            self.expect_within(_MAX_STALL_SECONDS + stream.latency)
            stream.write(block)
            written += len(block) // frame_bytes
            self.send(PLAYED, str(written).encode())
        self.expect_within(_MAX_OPENING_SECONDS)
        if not self._stopping.is_set():
            # Some back ends drop what is still buffered when they stop.
            stream.write(bytes(frame_bytes * round(2 * stream.latency * stream.samplerate)))
            stream.stop()
        stream.close()
        self._listed_at = 0.0
        self.send(ANSWER, b"null")

    def _blocks_to_play(self, size: int) -> Iterator[bytes]:
        """The parent's samples in blocks of at most `size` bytes, until END or STOP."""
        while not self._stopping.is_set():
            self.expect_within(None)
            kind, content = self._inbox.get()
            if kind != SAMPLES:
                return
            for start in range(0, len(content), size):
                if self._stopping.is_set():
                    return
                yield content[start : start + size]


def main() -> NoReturn:
    host = _Host()
    with _termination_deferred():
        for work in (host.watch, host.receive):
            threading.Thread(target=work, daemon=True).start()
    try:
        host.serve()
    except Exception as error:
        host.fail(str(error))


if __name__ == "__main__":
    main()
