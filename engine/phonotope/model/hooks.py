"""The hooks of a StageKind that act on a whole model. `Model.hook(name)` finds them."""

from collections.abc import Mapping
from typing import Any, Protocol

from phonotope.base.arrays import Floats, Report
from phonotope.data.corpus.recordings import Corpus
from phonotope.model.model import Model


class Score(Protocol):
    """The hook "score": a pipeline's metrics on a corpus, in place of the frame scores."""

    def __call__(
        self, model: Model, corpus: Corpus, label: str | None, report: Report, /
    ) -> Mapping[str, Any]: ...


class Encode(Protocol):
    """The hook "encode": mono samples at the front end's rate, as a bitstream."""

    def __call__(self, model: Model, samples: Floats, quality: int | None = None, /) -> bytes: ...


class Decode(Protocol):
    """The hook "decode": the mono samples of a bitstream, and their rate in Hz."""

    def __call__(self, model: Model, data: bytes, /) -> tuple[Floats, int]: ...


class Measure(Protocol):
    """The hook "measure": a stream's `bit_rate` (bit/s) and `spectral_distortion` (dB)."""

    def __call__(self, model: Model, samples: Floats, data: bytes, /) -> Mapping[str, float]: ...


class Transcoder(Protocol):
    """Encodes and decodes sound as it arrives."""

    quality: int

    @property
    def bit_rate(self) -> float: ...

    @property
    def spectral_distortion(self) -> float: ...

    def push(self, samples: Floats, /) -> Floats:
        """The decoded samples that these new samples complete."""


class MakeTranscoder(Protocol):
    """The hook "transcoder"."""

    def __call__(self, model: Model, quality: int | None = None, /) -> Transcoder: ...
