"""Sound going out, through one sound process that stays warm between playbacks."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phonotope.audio import host
from phonotope.audio.device import Device
from phonotope.audio.files import Resampler
from phonotope.base.arrays import Floats
from phonotope.errors import InputError

_MAX_SECONDS_AHEAD = 2.0
"""Of sound that is sent but not yet played, so that a long recording never fills the memory."""


class Playback:
    """Mono blocks on their way out, drawn on a thread as they are needed. Only `wait` blocks."""

    def __init__(self, blocks: Iterable[Floats], rate: int) -> None:
        self.error = ""
        self._blocks, self._rate = blocks, rate
        self._stopped = False
        self._ended = threading.Event()
        self._progress = threading.Condition()
        self._began: float | None = None
        self._written = 0.0

    @property
    def running(self) -> bool:
        return not self._ended.is_set() and not self._stopped

    @property
    def seconds(self) -> float:
        """How much has been heard."""
        began = self._began
        if began is None:
            return 0.0
        return max(0.0, min(time.monotonic() - began, self._written))

    def stop(self) -> None:
        self._stopped = True

    def wait(self) -> None:
        self._ended.wait()

    def run(self, open_device: Callable[[], Device]) -> None:
        """Play to the end. The Player calls this on its thread."""
        try:
            if not self._stopped:
                opened = (device := open_device()).ask(do="play")
                arguments = device, opened["rate"], opened["channels"]
                threading.Thread(target=self._feed, args=arguments, daemon=True).start()
                self._follow(device, opened["rate"])
        except (InputError, OSError) as error:
            self.error = "" if self._stopped else str(error)
        finally:
            with self._progress:
                self._ended.set()
                self._progress.notify_all()

    def _follow(self, device: Device, rate: int) -> None:
        for kind, content in device.messages():
            if kind == host.ANSWER:
                return
            if self._stopped:
                device.send(host.STOP)
            elif kind == host.PLAYED:
                with self._progress:
                    self._written = int(content) / rate
                    now = time.monotonic()
                    self._progress.notify_all()
                # Nothing is heard before it is written, so a stall moves the start on.
                self._began = max(self._began or now, now - self._written)

    def _feed(self, device: Device, rate: int, channels: int) -> None:
        sent_seconds = 0.0

        def has_room() -> bool:
            return self._ended.is_set() or sent_seconds - self._written < _MAX_SECONDS_AHEAD

        def send(kind: bytes, samples: Floats) -> None:
            nonlocal sent_seconds
            bounded = np.nan_to_num(samples).clip(-1, 1).astype(np.float32)
            # Under the lock, so that nothing of this playback can reach the next one.
            with self._progress:
                self._progress.wait_for(has_room)
                if self.running:
                    device.send(kind, np.repeat(bounded, channels).tobytes())
            sent_seconds += len(samples) / rate

        try:
            resampler = Resampler(self._rate, rate)
            for block in self._blocks:
                if not self.running:
                    return
                send(host.SAMPLES, resampler.push(block))
            send(host.SAMPLES, resampler.finish())
        except (InputError, OSError) as error:
            self.error = str(error)
        finally:
            send(host.END, np.empty(0))


class Player:
    """Plays one thing at a time. Only `close` blocks."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="playback")
        self._device: Device | None = None
        self._playback: Playback | None = None
        self._closing = threading.Lock()
        self._closed = False

    def prepare(self) -> None:
        """Start the sound process and list the devices now, for a playback that will follow."""
        self._thread.submit(lambda: self._open_device().request(do="prepare"))

    def play(self, blocks: Iterable[Floats], rate: int) -> Playback:
        """Play mono blocks at `rate` Hz on the default output, in place of what is playing."""
        self.stop()
        self._playback = Playback(blocks, rate)
        self._thread.submit(self._play, self._playback)
        return self._playback

    def stop(self) -> None:
        if self._playback is not None:
            self._playback.stop()

    def close(self) -> None:
        self.stop()
        with self._closing:
            self._closed = True
            if self._device is not None:
                self._device.interrupt()
        self._thread.shutdown()
        self._drop_device()

    def _play(self, playback: Playback) -> None:
        playback.run(self._open_device)
        if playback.error:  # The process may still be on its way out.
            self._drop_device()

    def _open_device(self) -> Device:
        with self._closing:
            if self._closed:
                raise InputError("The sound output is closed.")
            if self._device is None or not self._device.alive:
                self._drop_device()
                self._device = Device("sound output")
            return self._device

    def _drop_device(self) -> None:
        device = self._device
        self._device = None
        if device is not None:
            device.close()
