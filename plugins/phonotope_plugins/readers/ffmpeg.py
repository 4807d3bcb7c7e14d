"""The audio formats that libsndfile cannot read, through PyAV."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

from phonotope.plugin import AudioFile, Floats, InputError

_HEADERLESS = {".g722": "g722", ".gsm": "gsm"}
# Playlists and the like are left out: they would make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,aac,mp3,ogg,flac,wav,au,aiff,g722,gsm,avi,asf,mpeg,mpegts"
_LENIENT_METADATA: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
"""Before PyAV 19, a tag that is not UTF-8 stopped a file from opening, unless told otherwise."""
_PREROLL = 0.5
"""Seconds decoded before the target of a seek, for the decoder to settle."""


class MediaFile(AudioFile):
    _pending: Floats

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained(), ExitStack() as opened:
            self._file = opened.enter_context(path.open("rb"))
            self._open()
            opened.callback(lambda: self._container.close())
            self.frames = self._length()
            self._rewind()
            opened.pop_all()

    def seek(self, frame: int) -> None:
        preroll = round(_PREROLL * self.rate)
        with self._explained():
            if not self._position <= frame <= self._position + 4 * preroll:
                self._jump(frame - preroll)
                if self._position > frame:
                    self._rewind()
        while self._position < frame and len(self.take(min(frame - self._position, self.rate))):
            pass

    def take(self, count: int) -> Floats:
        pieces = [self._pending]
        held = len(self._pending)
        with self._explained():
            while held < count and (frame := next(self._decoded, None)) is not None:
                pieces.append(self._samples(frame))
                held += len(pieces[-1])
        block, self._pending = np.split(np.concatenate(pieces), [count])
        self._position += len(block)
        return np.asarray(block)

    def close(self) -> None:
        self._container.close()
        self._file.close()

    def _open(self) -> None:
        """Start at the first sample, whose time stamp is the origin of positions."""
        self._file.seek(0)
        self._container = av.open(
            self._file,
            mode="r",
            format=_HEADERLESS.get(self.path.suffix.lower()),
            container_options={"format_whitelist": _CONTAINERS},
            **_LENIENT_METADATA,
        )
        first = None
        if self._container.streams.audio:
            self._stream = self._container.streams.audio[0]
            self._decoded = self._container.decode(self._stream)
            first = next(self._decoded, None)
        if first is None:
            self._container.close()
            raise InputError(f"{self.path.name} holds no sound.")
        self.rate = first.sample_rate
        self.channels = first.layout.nb_channels
        self._origin, self._position, self._pending = first.pts or 0, 0, self._samples(first)

    def _rewind(self) -> None:
        # A seek to 0 would not skip the encoder's lead-in as opening does.
        self._container.close()
        self._open()

    def _jump(self, frame: int) -> None:
        if frame > 0:
            stamp = self._origin + int(frame / self.rate / self._tick)
            self._container.seek(stamp, stream=self._stream)
            self._decoded = self._container.decode(self._stream)
            first = next(self._decoded, None)
            if first is not None and first.pts is not None:
                self._position, self._pending = self._frame_at(first.pts), self._samples(first)
                return
        self._rewind()

    def _length(self) -> int:
        stream, name = self._stream, self._container.format.name
        if stream.duration and name.startswith(("mov", "g722", "gsm")):
            return self._frame_at((stream.start_time or 0) + stream.duration)
        # The others state no length, or a guess. Packets are counted without being decoded.
        packets = (packet for packet in self._container.demux(stream) if packet.pts is not None)
        ends = ((packet.pts or 0) + (packet.duration or 0) for packet in packets)
        return max(len(self._pending), self._frame_at(max(ends, default=0)))

    @property
    def _tick(self) -> float:
        return float(self._stream.time_base or 1 / self.rate)

    def _frame_at(self, stamp: int) -> int:
        return round((stamp - self._origin) * self._tick * self.rate)

    def _samples(self, frame: av.AudioFrame) -> Floats:
        if (frame.sample_rate, frame.layout.nb_channels) != (self.rate, self.channels):
            raise InputError(f"{self.path.name} changes its sample rate or channels midway.")
        raw = frame.to_ndarray()
        samples = (raw.T if frame.format.is_planar else raw.reshape(-1, self.channels)).astype("f4")
        if raw.dtype.kind in "iu":
            samples = samples / 2 ** (8 * raw.itemsize - 1) - (raw.dtype.kind == "u")
        return samples

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            cause = error.strerror
            raise InputError(f"{self.path.name} is not a readable recording: {cause}.") from error
