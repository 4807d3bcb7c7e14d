"""The front ends `whisper`, `whisper-base`, `whisper-small` and `wav2vec2`."""

import logging
import threading
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from phonotope.plugin import Floats, FrameStream, FrontEnd, InputError
from phonotope_plugins.features import (
    EncoderParams,
    Wav2Vec2Params,
    WhisperBaseParams,
    WhisperFamilyParams,
    WhisperParams,
    WhisperSmallParams,
)
from phonotope_plugins.features.encoders.architecture import WhisperConfig
from phonotope_plugins.features.encoders.checkpoints import (
    Checkpoint,
    Wav2Vec2Checkpoint,
    WhisperCheckpoint,
)
from phonotope_plugins.features.encoders.windows import SlidingStream, WindowLayout, WindowStream
from phonotope_plugins.features.framing import RATE

logger = logging.getLogger(__name__)

_MAX_NORM_RATIO = 1.7
"""Relative to the median frame of a window. Whisper's ordinary frames stay below it."""
_MAX_LOADED = 2
_loaded: dict[tuple[object, ...], Callable[[Floats], Floats]] = {}
"""The encoders used last, oldest first. Building one takes longer than encoding a sentence."""
_loading = threading.Lock()


class Encoder(EncoderParams, FrontEnd):
    """The output of one transformer block. Each window is scaled to a fixed level on its own."""

    rate = RATE
    checkpoint_class: ClassVar[type[Checkpoint]] = WhisperCheckpoint
    min_window: ClassVar[float] = 2.0
    """Seconds. A recording's last window is lengthened backwards to this, for context."""

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return self.checkpoint_class({"model": self.model, "digest": self.digest})

    @property
    def hop(self) -> float:
        return self.checkpoint.config.step / RATE

    @property
    def first_centre(self) -> float:
        return self.checkpoint.config.length / 2 / RATE

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"w{column + 1}" for column in range(self.checkpoint.config.hidden_size))

    @property
    def latency(self) -> float:
        """Also the reach: attention lets a frame at one end of a window depend on the other."""
        return self._layout.span * self.hop + self.first_centre

    @property
    def _layout(self) -> WindowLayout:
        config = self.checkpoint.config
        size, margin = max(1, round(self.window / self.hop)), round(self.margin / self.hop)
        min_span = round(min(size + 2 * margin, self.min_window / self.hop))
        return WindowLayout(config.step, config.length, size, margin, min_span)

    def stream(self) -> FrameStream:
        return WindowStream(self._layout, self.checkpoint.config.hidden_size, self._encoder())

    def live_stream(self) -> FrameStream:
        return SlidingStream(self._layout, self.checkpoint.config.hidden_size, self._encoder())

    def _encoder(self) -> Callable[[Floats], Floats]:
        """A function from the samples of one window to its (frames, columns)."""
        return self._network

    @cached_property
    def _network(self) -> Callable[[Floats], Floats]:
        config = self.checkpoint.config
        if self.block > config.num_hidden_layers:
            raise InputError(
                f"{self.model} has {config.num_hidden_layers} blocks, so block cannot be "
                f"{self.block}."
            )
        with _loading:
            key = (self.checkpoint.verified_digest(), config, self.block, self.precision)
            _loaded[key] = _loaded.pop(key) if key in _loaded else self._build()
            if len(_loaded) > _MAX_LOADED:
                del _loaded[next(iter(_loaded))]
            return _loaded[key]

    def _build(self) -> Callable[[Floats], Floats]:
        # Imported late: the window builds front ends, and has no use for onnxruntime.
        from phonotope_plugins.features.encoders import layers, wav2vec2, whisper

        logger.info("Loading %s up to block %d in %s", self.model, self.block, self.precision)
        config = self.checkpoint.config
        graph = layers.EncoderGraph(
            self.checkpoint.tensors(),
            int8=self.precision == "int8",
            grouped=not isinstance(config, WhisperConfig),
        )
        try:
            if isinstance(config, WhisperConfig):
                encode = whisper.build(graph, config, self.block)
            else:
                encode = wav2vec2.build(graph, config, self.block)
            trial = encode(np.zeros(config.length + config.step, dtype=np.float32))
        except KeyError as error:
            raise InputError(f"The weights of {self.model} have no tensor {error}.") from error
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            raise InputError(f"The encoder {self.model} cannot be run: {error}") from error
        if trial.shape != (2, config.hidden_size) or not np.isfinite(trial).all():
            raise InputError(f"The weights of {self.model} are damaged or do not fit config.json.")
        return encode


def without_outliers(frames: Floats) -> Floats:
    """A window's (frames, columns), with each oversized frame replaced by its neighbours' mean.

    From its middle blocks on, Whisper turns a few frames into attention sinks (Sun and others 2024,
    "Massive activations in large language models"). They are up to 30 times as large as the rest,
    and say nothing of the sound. In a window padded to 30 s, they would lie in the padding.
    """
    norms = np.linalg.norm(frames, axis=1)
    oversized = norms > _MAX_NORM_RATIO * np.median(norms)
    if not oversized.any():
        return frames
    ordinary = np.flatnonzero(~oversized)
    positions = np.searchsorted(ordinary, np.flatnonzero(oversized))
    before = ordinary.take(positions - 1, mode="clip")
    after = ordinary.take(positions, mode="clip")
    frames = frames.copy()
    frames[oversized] = (frames[before] + frames[after]) / 2
    return frames


class WhisperFamily(WhisperFamilyParams, Encoder):
    def _encoder(self) -> Callable[[Floats], Floats]:
        network = self._network
        if not self.replace_outliers:
            return network
        return lambda samples: without_outliers(network(samples))


class Whisper(WhisperParams, WhisperFamily):
    min_window = float("inf")  # Whole windows only, as the models saved with it were trained.


class WhisperBase(WhisperBaseParams, WhisperFamily):
    pass


class WhisperSmall(WhisperSmallParams, WhisperFamily):
    pass


class Wav2Vec2(Wav2Vec2Params, Encoder):
    checkpoint_class = Wav2Vec2Checkpoint
