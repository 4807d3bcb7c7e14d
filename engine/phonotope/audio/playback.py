"""Sound going out."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing

import numpy as np

from phonotope.arrays import Floats
from phonotope.audio import host
from phonotope.audio.device import Device
from phonotope.audio.files import Resampler
from phonotope.errors import InputError

_NOUN = "sound output"


class Playback:
    """Plays mono blocks, drawn on a thread as they are needed. No method waits but `wait`."""

    def __init__(self, device: Device, blocks: Iterable[Floats], rate: int) -> None:
        self.error = ""
        self._device = device
        self._stopped = False
        self._began: float | None = None
        self._written = 0.0
        self._thread = threading.Thread(target=self._run, args=[blocks, rate], daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self._stopped

    @property
    def seconds(self) -> float:
        """How much has been heard."""
        began = self._began
        return 0.0 if began is None else max(0.0, min(time.monotonic() - began, self._written))

    def stop(self) -> None:
        self._stopped = True
        self._device.interrupt()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, blocks: Iterable[Floats], rate: int) -> None:
        try:
            with closing(self._device) as device:
                opened = device.ask(do="play")
                form = rate, opened["rate"], opened["channels"]
                feeder = threading.Thread(target=self._feed, args=[blocks, *form], daemon=True)
                feeder.start()
                try:
                    self._follow(opened["rate"])
                finally:
                    device.interrupt()
                    feeder.join()
        except InputError as error:
            self.error = "" if self._stopped else str(error)

    def _follow(self, rate: int) -> None:
        for kind, content in self._device.messages():
            if kind == host.ANSWER:
                return
            if kind == host.PLAYED:
                self._written, now = int(content) / rate, time.monotonic()
                # Nothing is heard before it is written, so a stall moves the start on.
                self._began = max(self._began or now, now - self._written)

    def _feed(self, blocks: Iterable[Floats], rate: int, device_rate: int, channels: int) -> None:
        def send(samples: Floats) -> None:
            bounded = np.nan_to_num(samples).clip(-1, 1).astype(np.float32)
            self._device.send(np.repeat(bounded, channels).tobytes())

        try:
            resampler = Resampler(rate, device_rate)
            for block in blocks:
                if not self._device.alive:
                    return
                send(resampler.push(block))
            send(resampler.finish())
        except (InputError, OSError) as error:
            self.error = str(error)
        finally:
            self._device.end_sending()


class Player:
    """Plays one thing at a time, and keeps a device ready so that the next starts at once."""

    def __init__(self) -> None:
        self._ready: Device | None = None
        self._playbacks: list[Playback] = []

    def prepare(self) -> None:
        if self._ready is not None and not self._ready.alive:
            self.release()
        self._ready = self._ready or Device(_NOUN)

    def release(self) -> None:
        """Let go of the device that was ready, which knows only the outputs of its time."""
        if self._ready is not None:
            self._ready.close()
        self._ready = None

    def play(self, blocks: Iterable[Floats], rate: int) -> Playback:
        self.stop()
        self.prepare()
        assert self._ready is not None
        device, self._ready = self._ready, Device(_NOUN)
        self._playbacks = [*self._playbacks[-3:], Playback(device, blocks, rate)]
        return self._playbacks[-1]

    def stop(self) -> None:
        for playback in self._playbacks:
            playback.stop()

    def close(self) -> None:
        self.stop()
        self.release()
        for playback in self._playbacks:
            playback.wait()
