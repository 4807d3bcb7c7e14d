"""The front-end contract: a streaming transform from samples to frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Floats, Report
from phonotope.base.descriptors import FrontEndKind
from phonotope.base.onnx_graph import Graph
from phonotope.base.params import checked, plain
from phonotope.errors import InputError


class FrameStream(Protocol):
    """A front end at work on one recording. Its frames do not depend on the blocks' sizes."""

    def push(self, samples: Floats) -> Floats:
        """Take (n,) float32 samples at the front end's rate; return the (m, columns) new frames."""

    def finish(self) -> Floats:
        """End the sound, and return the (m, columns) frames that were waiting for more of it."""


class FrontEnd(ABC):
    """Turns samples into frames of features, such as MFCCs.

    A front end inherits its `@parameters` class and this one. The window constructs front ends and
    calls `spectrum`, so neither may import or load anything slow.
    """

    @property
    @abstractmethod
    def rate(self) -> int:
        """The sampling rate that the stream takes, in Hz."""

    @property
    @abstractmethod
    def hop(self) -> float:
        """Seconds between frames."""

    @property
    @abstractmethod
    def first_centre(self) -> float:
        """The time of the first frame's centre, in seconds."""

    @property
    @abstractmethod
    def latency(self) -> float:
        """The longest wait, in seconds, from a frame's centre to the frame."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The name of each column of a frame."""

    @property
    def reach(self) -> float:
        """Seconds of sound on either side of a frame's centre that the frame depends on.

        A split within one recording leaves a gap so wide that no sample lies on both sides.
        Single slowly changing numbers are not counted: the gain of level normalisation, and a
        pitch that is held through unvoiced sound.
        """
        return self.latency

    @property
    def prefers_one_channel(self) -> bool:
        """Whether it takes a recording's clearest channel in place of the mix of all."""
        return False

    @property
    def speaker_settings(self) -> Mapping[str, str]:
        """The settings that a speaker's attribute overrides, by the name of that attribute."""
        return {}

    @property
    def detail_settings(self) -> Mapping[str, Any]:
        """The settings that add columns on how its features were measured, such as bandwidths.

        A front end that has any measures formants, and its tokens can be corrected.
        """
        return {}

    @abstractmethod
    def stream(self) -> FrameStream:
        """A new stream, for one recording."""

    def live_stream(self) -> FrameStream:
        """A new stream for the microphone.

        A front end with a long `latency` can offer a quicker one here. Its frames must have the
        same times as those of `stream`, and nearly the same values.
        """
        return self.stream()

    def unstacked(self) -> "tuple[Features, int] | None":
        """For a front end that only stacks the frames of another: that one, and the context n.

        Frame t is then the other's frames t − n to t + n side by side, oldest first, with the
        first and last frames of a recording repeated. A cache can keep the narrow frames alone.
        """
        return None

    def to_onnx(self, graph: Graph, samples: str) -> tuple[str, str]:
        """Add the nodes that do what `frames` does with the float32 vector `samples`.

        Returns the names of the (frames, columns) matrix and of the number of frames. If that
        number is 0, the matrix must still have a row, of any finite values.
        """
        raise InputError(
            "This model's front end has no form in ONNX. Export the model with feature rows as its "
            "input, or train it on MFCCs, a log mel spectrum or an encoder."
        )

    def spectrum(self, row: Floats) -> tuple[Floats, Floats] | None:
        """An unscaled frame as (hertz, decibels), where it can be read as a spectrum."""
        return None

    def frames(self, samples: Floats) -> Floats:
        """The (frames, columns) float32 matrix of a whole recording, sampled at `rate`."""
        stream = self.stream()
        return np.concatenate([stream.push(samples), stream.finish()])

    def times(self, count: int) -> Floats:
        """The centres of the first `count` frames, in seconds."""
        return self.first_centre + self.hop * np.arange(count)


class Weights(Protocol):
    """Pretrained weights that a front end needs. Nothing is fetched until the user agrees.

    The class is constructed with all of the front end's settings, as one mapping.
    """

    @property
    def description(self) -> str:
        """What would be fetched, from where, and its size."""

    def present(self) -> bool:
        """Whether they are on this machine. It must be quick, and must not use the network."""

    def identity(self) -> Mapping[str, Any]:
        """The settings, such as a digest, by which a saved model recognises these weights."""

    def fetch_command(self, front_end: str) -> str:
        """The command line that downloads them for that front end."""

    def fetch(self, report: Report, folder: Path | None = None) -> None:
        """Download the weights, or copy them from a `folder` that the user names."""


@dataclass(frozen=True)
class Features:
    """A front end by name, with its settings."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """Such as "MFCC"."""
        return self._kind().title or self.name

    def build(self) -> FrontEnd:
        """Construct the front end, with defaults for the settings that are not stated."""
        front_end: FrontEnd = self._kind().load()(**self._all_settings())
        return front_end

    def with_settings(self, settings: Mapping[str, Any]) -> "Features":
        return Features(self.name, {**self.settings, **settings})

    def complete(self) -> "Features":
        """A copy that states every default, and the identity of any pretrained weights.

        A saved model then outlives a change of defaults, and notices a change of weights.
        """
        weights = self.weights()
        identity = weights.identity() if weights else {}
        return Features(self.name, plain({**self._all_settings(), **identity}))

    def weights(self) -> Weights | None:
        """The pretrained weights that this front end uses, if any."""
        kind = self._kind()
        return kind.resolve(kind.weights)(self._all_settings()) if kind.weights else None

    def missing_weights(self) -> Weights | None:
        """The download to offer before this front end can run, if any."""
        weights = self.weights()
        if weights is None or weights.present():
            return None
        return weights

    def _kind(self) -> FrontEndKind:
        return registry.find(FrontEndKind, self.name)

    def _all_settings(self) -> dict[str, Any]:
        params = self._kind().params
        defaults = {param.name: param.default for param in params}
        return defaults | checked(params, self.settings, self.name)
