"""The coding scheme: a codec's tracks, the order of their codes, and their form in a model.

A packet is a few frames that are coded together. A track is a group of the frames' columns (pitch,
energy or spectrum) with a quantiser of its own.
"""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from phonotope.plugin import Floats, InputError, Ints, Stage
from phonotope_plugins.pipelines.codec.frame import COLUMNS, HOP, RATE
from phonotope_plugins.pipelines.codec.track import Track

SPECTRUM = "spectrum"


@dataclass(frozen=True, eq=False)
class Scheme:
    tracks: dict[str, Track]
    """In the order of their codes. The spectrum is last, and alone has several stages."""
    packet: int
    """Frames in a packet."""
    quality: int
    """Spectral codebooks that are sent by default."""

    @classmethod
    def of(cls, stage: Stage) -> "Scheme":
        def track(name: str) -> Track:
            arrays = {field.name: stage.arrays[f"{name}_{field.name}"] for field in fields(Track)}
            arrays["codebooks"] = arrays["codebooks"].astype(np.float32)
            return Track(**arrays)

        tracks = {name: track(name) for name in stage.settings["tracks"]}
        scheme = cls(tracks, stage.settings["packet"], stage.settings["quality"])
        for parameter_track in tracks.values():
            # The kernels do not check their indices.
            size = scheme.packet * len(parameter_track.columns)
            if (
                parameter_track.predictor.shape != (size, len(parameter_track.initial_history()))
                or parameter_track.codebooks.shape[2] != size
            ):
                raise InputError("The codec is damaged: its arrays do not fit each other.")
        return scheme

    def stage(self, prototypes: Floats) -> Stage:
        arrays = {"prototypes": prototypes}
        for name, track in self.tracks.items():
            half_precision = {"codebooks": track.codebooks.astype(np.float16)}
            arrays |= {
                f"{name}_{key}": array for key, array in (vars(track) | half_precision).items()
            }
        settings = {
            "tracks": list(self.tracks),
            "packet": self.packet,
            "quality": self.quality,
            "bit_rates": [self.bit_rate(quality) for quality in range(1, self.max_quality + 1)],
        }
        return Stage("codec", arrays, settings)

    @property
    def max_quality(self) -> int:
        """The number of spectral codebooks."""
        return len(self.tracks[SPECTRUM].codebooks)

    @cached_property
    def fingerprint(self) -> bytes:
        """An eight-byte hash of all the arrays that a decoder uses."""
        digest = hashlib.blake2b(digest_size=8)
        for track in self.tracks.values():
            for array in vars(track).values():
                digest.update(array.astype("<f4").tobytes())
        return digest.digest()

    def valid_quality(self, quality: int | None) -> int:
        if quality is not None and quality not in range(1, self.max_quality + 1):
            raise InputError(
                f"This codec's quality goes from 1 to {self.max_quality}, not {quality}."
            )
        return int(quality or self.quality)

    def code_bits(self, quality: int) -> Ints:
        """The bits of each code in a packet."""
        bits = [track.bits for track in self.tracks.values()]
        return np.array(bits + bits[-1:] * (quality - 1))

    def bit_rate(self, quality: int) -> float:
        """Bits a second."""
        return int(self.code_bits(quality).sum()) * RATE / (HOP * self.packet)

    def byte_count(self, samples: int, quality: int) -> int:
        """The size of a stream's payload, rounded down so that short clips keep to the bit rate."""
        return samples * int(self.code_bits(quality).sum()) // (8 * HOP * self.packet)

    def codes_per_packet(self, samples: int, quality: int, first: int = 0) -> Ints:
        """How many codes of each packet are sent, from the packet `first` on.

        It is all of them, except at the end of the stream, where the payload may run out.
        """
        ends = np.cumsum(self.code_bits(quality))
        packets = np.arange(first, -(-(samples // HOP) // self.packet))
        return np.asarray(
            np.searchsorted(
                ends, 8 * self.byte_count(samples, quality) - packets * ends[-1], "right"
            )
        )


class Quantiser:
    """Encodes or decodes one stream's packets, and keeps the history that predicts the next."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._tracks = [(track, track.initial_history()) for track in scheme.tracks.values()]

    def encode(self, frames: Floats, sent: Ints) -> Ints:
        """The (packets, codes at the highest quality) of (frames, columns).

        In each packet, codes after the first `sent` are ABSENT. The last frame is repeated to fill
        the last packet.
        """
        rows = np.minimum(np.arange(len(sent) * self._scheme.packet), len(frames) - 1)
        codes = []
        for index, (track, history) in enumerate(self._tracks):
            stages = np.clip(sent - index, 0, len(track.codebooks))
            codes.append(track.encode(track.packets(frames[rows]), stages, history)[0])
        return np.hstack(codes)

    def decode(self, codes: Ints) -> Floats:
        """The (frames, columns) that (packets, codes) stand for."""
        frames = np.empty((len(codes) * self._scheme.packet, COLUMNS), dtype=np.float32)
        for index, (track, history) in enumerate(self._tracks):
            track_codes = codes[:, index : index + len(track.codebooks)]
            frames[:, track.columns] = track.frames(track.decode(track_codes, history))
        return frames
