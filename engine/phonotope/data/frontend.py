"""The front-end contract: a streaming transform from samples to frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from phonotope.arrays import Floats, Report
from phonotope.plugin import registry
from phonotope.plugin.descriptors import FrontEndKind
from phonotope.plugin.params import checked, plain


class FrameStream(Protocol):
    """Gives the same frames whatever the sizes of the blocks pushed."""

    def push(self, samples: Floats) -> Floats:
        """Take mono float32 samples at the front end's rate; return the frames now complete."""

    def finish(self) -> Floats:
        """The frames that waited for later samples."""


class FrontEnd(ABC):
    """Inherit a `@parameters` class and this one. Constructing and `spectrum` must stay light."""

    @property
    @abstractmethod
    def rate(self) -> int:
        """Samples a second that the stream takes."""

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
        """One for each value of a frame."""

    @property
    def reach(self) -> float:
        """Seconds of sound on either side of a frame's centre that the frame depends on.

        A split within one recording leaves a gap so wide that no sample lies on both sides.
        """
        return self.latency

    @abstractmethod
    def stream(self) -> FrameStream: ...

    def spectrum(self, row: Floats) -> tuple[Floats, Floats] | None:
        """An unscaled frame as (hertz, decibels), where it can be read as a spectrum."""
        return None

    def frames(self, samples: Floats) -> Floats:
        """All frames of a whole recording at `rate`."""
        stream = self.stream()
        return np.concatenate([stream.push(samples), stream.finish()])

    def times(self, count: int) -> Floats:
        return self.first_centre + self.hop * np.arange(count)


class Weights(Protocol):
    """A download that a front end needs. Nothing is fetched until the user agrees."""

    description: str
    """What would be fetched, from where, and its size."""

    def present(self, settings: Mapping[str, Any]) -> bool: ...

    def fetch(self, report: Report, folder: Path | None = None) -> None:
        """Download the weights, or copy them from a `folder` that the user names."""


@dataclass(frozen=True)
class Features:
    """A front end by name, with its settings."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def build(self) -> FrontEnd:
        kind = registry.find(FrontEndKind, self.name)
        front_end: FrontEnd = kind.load()(**checked(kind.params, self.settings, self.name))
        return front_end

    def complete(self) -> "Features":
        """With every default written out, so that a saved model outlives a change of defaults."""
        params = registry.find(FrontEndKind, self.name).params
        defaults = {each.name: each.default for each in params}
        return Features(self.name, plain(defaults | checked(params, self.settings, self.name)))

    def missing_weights(self) -> Weights | None:
        """The download to offer before this front end can run, if any."""
        kind = registry.find(FrontEndKind, self.name)
        weights: Weights | None = kind.resolve(kind.weights) if kind.weights else None
        return None if weights is None or weights.present(self.settings) else weights
