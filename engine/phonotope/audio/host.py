"""The program that holds one PortAudio stream. `device.Device` starts it and talks to it.

In a process of its own, a stream on a frozen device can be ended (closing it would hang), the list
of devices is always fresh, and a busy window cannot keep the callback waiting. It imports no NumPy,
to start quickly. One line of JSON comes in, then any samples to play; messages go out.
"""

import json
import os
import queue
import struct
import sys
import threading
import time
from typing import Any, NoReturn

HEADER = struct.Struct("<cI")
"""A message's kind, and the length of what follows."""
ANSWER, SAMPLES, LOST, PLAYED, FAILED, ALIVE = b"A", b"S", b"L", b"P", b"F", b"."

_BLOCK_SECONDS = 0.01
_BUFFER_SECONDS, _CAPTURE_SECONDS = 0.08, 0.03
_MAX_SECONDS_SILENT = 1.25
_MAX_SECONDS_OPENING = 10.0


class _Host:
    def __init__(self) -> None:
        # Sound libraries print to standard output, which would corrupt the messages.
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._sending = threading.Lock()
        self._deadline: float | None = time.monotonic() + _MAX_SECONDS_OPENING

    def send(self, kind: bytes, content: bytes = b"") -> None:
        with self._sending:
            try:
                self._out.write(HEADER.pack(kind, len(content)) + content)
                self._out.flush()
            except OSError:  # The parent is gone.
                os._exit(0)

    def fail(self, cause: str) -> NoReturn:
        self.send(FAILED, cause.encode())
        os._exit(1)

    def expect(self, seconds: float | None) -> None:
        self._deadline = None if seconds is None else time.monotonic() + seconds

    def watch(self) -> NoReturn:
        """A dead device ends its stream without a word, and a frozen one leaves it active."""
        late = False
        while True:
            time.sleep(0.15)
            # Twice in a row, or waking from a pause of the whole process would count.
            was_late, deadline = late, self._deadline
            late = deadline is not None and time.monotonic() > deadline
            if late and was_late:
                self.fail("it stopped answering, and may have been unplugged")
            self.send(ALIVE)

    def serve(self) -> None:
        try:
            import sounddevice
        except OSError:
            self.fail("the PortAudio library is not installed")
        self.expect(None)
        request = json.loads(sys.stdin.buffer.readline() or "null")
        self.expect(_MAX_SECONDS_OPENING)
        match request:
            case {"do": "list"}:
                self.send(ANSWER, json.dumps(list(_microphones(sounddevice))).encode())
            case {"do": "capture", "device": name}:
                self._capture(sounddevice, name)
            case {"do": "play"}:
                self._play(sounddevice)

    def _open(self, sounddevice: Any, kind: str, device: int | None, **settings: Any) -> Any:
        """At the device's own rate, which it cannot refuse; in mono unless it refuses that."""
        if device is None and sounddevice.default.device[kind] < 0:
            self.fail("none was found")
        about = sounddevice.query_devices(device, kind)
        rate = round(about["default_samplerate"])
        settings |= {"device": device, "samplerate": rate, "dtype": "float32"}
        settings |= {"blocksize": round(rate * _BLOCK_SECONDS)}
        create = sounddevice.RawInputStream if kind == "input" else sounddevice.RawOutputStream
        try:
            stream = create(channels=1, **settings)
        except sounddevice.PortAudioError:
            stream = create(channels=about[f"max_{kind}_channels"], **settings)
        stream.start()
        opened = {"rate": rate, "channels": stream.channels}
        self.send(ANSWER, json.dumps(opened).encode())
        return stream

    def _capture(self, sounddevice: Any, name: str | None) -> None:
        found = _microphones(sounddevice)
        if name is not None and name not in found:
            self.fail(f"{name} is not connected")
        blocks: queue.SimpleQueue[tuple[bytes, bool]] = queue.SimpleQueue()

        def heard(samples: Any, count: int, when: Any, status: Any) -> None:
            self.expect(_MAX_SECONDS_SILENT)
            blocks.put((bytes(samples), status.input_overflow))

        device = None if name is None else found[name]
        with self._open(sounddevice, "input", device, callback=heard, latency=_CAPTURE_SECONDS):
            while True:
                samples, overflowed = blocks.get()
                if overflowed:
                    self.send(LOST)
                self.send(SAMPLES, samples)

    def _play(self, sounddevice: Any) -> None:
        stream = self._open(sounddevice, "output", None, latency=_BUFFER_SECONDS)
        frame, written = 4 * stream.channels, 0
        self.expect(None)
        while samples := sys.stdin.buffer.read(frame * stream.blocksize):
            self.expect(_MAX_SECONDS_SILENT + stream.latency)
            stream.write(samples)
            self.expect(None)
            written += len(samples) // frame
            self.send(PLAYED, str(written).encode())
        self.expect(_MAX_SECONDS_OPENING)
        # Some back ends drop what is still buffered when they stop.
        stream.write(bytes(frame * round(2 * stream.latency * stream.samplerate)))
        stream.stop()
        self.send(ANSWER, b"null")


def _microphones(sounddevice: Any) -> dict[str, int]:
    """By name, since numbers change as devices come and go. Windows lists each once per API."""
    found: dict[str, int] = {}
    for about in sounddevice.query_devices():
        if about["max_input_channels"] and about["hostapi"] == sounddevice.default.hostapi:
            twin = about["name"] in found
            found[f"{about['name']} ({about['index']})" if twin else about["name"]] = about["index"]
    return found


def main() -> NoReturn:
    host = _Host()
    threading.Thread(target=host.watch, daemon=True).start()
    try:
        host.serve()
    except Exception as error:
        host.fail(str(error))
    os._exit(0)  # PortAudio's own exit handler can hang.


if __name__ == "__main__":
    main()
