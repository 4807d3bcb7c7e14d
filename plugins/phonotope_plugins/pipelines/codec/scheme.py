"""The tracks of a codec, the order in which their codes are sent, and their form in a model."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from phonotope.arrays import Floats, Ints
from phonotope.errors import InputError
from phonotope.plugin.stage import Stage
from phonotope_plugins.pipelines.codec.frame import COLUMNS, HOP, RATE
from phonotope_plugins.pipelines.codec.track import Track

SPECTRUM = "spectrum"


@dataclass(frozen=True, eq=False)
class Scheme:
    tracks: dict[str, Track]
    """In the order of their codes. The spectrum is last, and alone has several stages."""
    packet: int
    quality: int

    @classmethod
    def of(cls, stage: Stage) -> "Scheme":
        def track(name: str) -> Track:
            arrays = {each.name: stage.arrays[f"{name}_{each.name}"] for each in fields(Track)}
            arrays["codebooks"] = arrays["codebooks"].astype(np.float32)
            return Track(**arrays)

        tracks = {name: track(name) for name in stage.settings["tracks"]}
        scheme = cls(tracks, stage.settings["packet"], stage.settings["quality"])
        for each in tracks.values():
            # The kernels do not check their indices.
            size = scheme.packet * len(each.columns)
            if each.predictor.shape != (size, len(each.start())) or each.codebooks.shape[2] != size:
                raise InputError("The codec is damaged: its arrays do not fit each other.")
        return scheme

    def stage(self, prototypes: Floats) -> Stage:
        arrays = {"prototypes": prototypes}
        for name, track in self.tracks.items():
            halved = {"codebooks": track.codebooks.astype(np.float16)}
            arrays |= {f"{name}_{key}": array for key, array in (vars(track) | halved).items()}
        settings = {
            "tracks": list(self.tracks),
            "packet": self.packet,
            "quality": self.quality,
            "bit_rates": [self.bit_rate(quality) for quality in range(1, self.best + 1)],
        }
        return Stage("codec", arrays, settings)

    @property
    def best(self) -> int:
        return len(self.tracks[SPECTRUM].codebooks)

    @cached_property
    def name(self) -> bytes:
        """Eight bytes that change with anything that a decoder uses."""
        digest = hashlib.blake2b(digest_size=8)
        for track in self.tracks.values():
            for array in vars(track).values():
                digest.update(array.astype("<f4").tobytes())
        return digest.digest()

    def checked(self, quality: int | None) -> int:
        if quality is not None and quality not in range(1, self.best + 1):
            raise InputError(f"This codec's quality goes from 1 to {self.best}, not {quality}.")
        return int(quality or self.quality)

    def widths(self, quality: int) -> Ints:
        """The bits of each code in a packet."""
        bits = [track.bits for track in self.tracks.values()]
        return np.array(bits + bits[-1:] * (quality - 1))

    def bit_rate(self, quality: int) -> float:
        return int(self.widths(quality).sum()) * RATE / (HOP * self.packet)

    def byte_count(self, samples: int, quality: int) -> int:
        """Rounded down, so that the shortest clip keeps to the bit rate too."""
        return samples * int(self.widths(quality).sum()) // (8 * HOP * self.packet)

    def sent(self, samples: int, quality: int, first: int = 0) -> Ints:
        """How many codes fit in each packet of a stream, from the packet `first` on."""
        ends = np.cumsum(self.widths(quality))
        packets = np.arange(first, -(-(samples // HOP) // self.packet))
        return np.asarray(
            np.searchsorted(
                ends, 8 * self.byte_count(samples, quality) - packets * ends[-1], "right"
            )
        )


class Quantiser:
    """One end of a channel: an encoder's or a decoder's memory of the packets so far."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._tracks = [(track, track.start()) for track in scheme.tracks.values()]

    def encode(self, frames: Floats, sent: Ints) -> Ints:
        """(packets, codes at the best quality), of which the first `sent` are present.

        The last frame fills up the last packet.
        """
        rows = np.minimum(np.arange(len(sent) * self._scheme.packet), len(frames) - 1)
        codes = []
        for place, (track, memory) in enumerate(self._tracks):
            stages = np.clip(sent - place, 0, len(track.codebooks))
            codes.append(track.encode(track.packets(frames[rows]), stages, memory)[0])
        return np.hstack(codes)

    def decode(self, codes: Ints) -> Floats:
        frames = np.empty((len(codes) * self._scheme.packet, COLUMNS), dtype=np.float32)
        for place, (track, memory) in enumerate(self._tracks):
            own = codes[:, place : place + len(track.codebooks)]
            frames[:, track.columns] = track.frames(track.decode(own, memory))
        return frames
