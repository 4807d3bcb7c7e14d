"""The front ends `whisper`, `whisper-base`, `whisper-small` and `wav2vec2`."""

import logging
import threading
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

import msgspec
import numpy as np

from phonotope.plugin import INT64, Floats, FrameStream, FrontEnd, Graph, InputError
from phonotope_plugins.features import (
    EncoderParams,
    Wav2Vec2Params,
    WhisperBaseParams,
    WhisperFamilyParams,
    WhisperParams,
    WhisperSmallParams,
)
from phonotope_plugins.features.encoders import products
from phonotope_plugins.features.encoders.architecture import Config, Wav2Vec2Config, WhisperConfig
from phonotope_plugins.features.encoders.checkpoints import (
    Checkpoint,
    Wav2Vec2Checkpoint,
    WhisperCheckpoint,
)
from phonotope_plugins.features.encoders.windows import SlidingStream, WindowLayout, WindowStream
from phonotope_plugins.features.framing import RATE

if TYPE_CHECKING:
    from phonotope_plugins.features.encoders.layers import EncoderGraph

logger = logging.getLogger(__name__)

_MAX_NORM_RATIO = 1.7
"""Relative to the median frame of a window. Whisper's ordinary frames stay below it."""
_MAX_WHOLE_FRAMES = 2000
"""With `match_transformers`, wav2vec 2.0 takes at most 40 s at once, which needs about 1 GB."""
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
    def _config(self) -> Config:
        return self.checkpoint.config

    @property
    def hop(self) -> float:
        return self._config.step / RATE

    @property
    def first_centre(self) -> float:
        return self._config.length / 2 / RATE

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"w{column + 1}" for column in range(self._config.hidden_size))

    @property
    def latency(self) -> float:
        """Also the reach: attention lets a frame at one end of a window depend on the other."""
        return self._layout.span * self.hop + self.first_centre

    @property
    def _layout(self) -> WindowLayout:
        config = self._config
        if self.match_transformers:
            size = _MAX_WHOLE_FRAMES
            if isinstance(config, WhisperConfig):
                size = config.max_source_positions
            return WindowLayout(config.step, config.length, size, margin=0, min_span=1)
        size = max(1, round(self.window / self.hop))
        margin = round(self.margin / self.hop)
        min_span = round(min(size + 2 * margin, self.min_window / self.hop))
        return WindowLayout(config.step, config.length, size, margin, min_span)

    def stream(self) -> FrameStream:
        return WindowStream(self._layout, self._config.hidden_size, self._encoder)

    def live_stream(self) -> FrameStream:
        return SlidingStream(self._layout, self._config.hidden_size, self._encoder)

    def to_onnx(self, graph: Graph, samples: str) -> tuple[str, str]:
        _ = self._encoder  # This refuses weights that are not the model's, or are damaged.
        layout = self._layout
        body = self._new_graph()
        padded = graph.padded(samples, layout.length)
        frames = layout.to_onnx(graph, body, padded, partial(self._onnx_encoder, body))
        return frames, graph.frame_count(samples, layout.length, layout.step)

    @property
    @abstractmethod
    def _is_version_2(self) -> bool:
        """Whether the frames must be those that models of format version 2 were trained on.

        8-bit rounding magnifies any difference until a few frames in a hundred change their unit.
        Those models therefore keep their rounding, and the NumPy code that makes the network's
        input. Others make it by the same nodes as an exported file.
        """

    def _onnx_encoder(self, graph: "EncoderGraph", samples: str) -> str:
        """Add the nodes from the samples of one window to its (frames, columns)."""
        config = self._config
        family = self._family
        if self.match_transformers:
            graph.rows = family.transformers_input(graph, samples, config)
        else:
            graph.rows = family.onnx_network_input(graph, samples, config)
        frames: str = family.add_layers(graph, config, self.block)
        if self.match_transformers:  # Whisper's frames go on through the padding.
            return graph.slice(frames, 0, graph.frame_count(samples, config.length, config.step))
        return frames

    @cached_property
    def _encoder(self) -> Callable[[Floats], Floats]:
        """A function from the samples of one window to its (frames, columns)."""
        config = self._config
        if self.block > config.num_hidden_layers:
            raise InputError(
                f"{self.model} has {config.num_hidden_layers} blocks, so block cannot be "
                f"{self.block}."
            )
        with _loading:
            digest = self.checkpoint.verified_digest()
            analysis = self.precision, self._is_version_2, self.match_transformers
            key = (digest, config, self.block, *analysis)
            _loaded[key] = _loaded.pop(key) if key in _loaded else self._build()
            if len(_loaded) > _MAX_LOADED:
                del _loaded[next(iter(_loaded))]
            return _loaded[key]

    @property
    def _family(self) -> ModuleType:
        """The module with the functions that make the network's input, and `add_layers`."""
        # Imported late: the window builds front ends, and has no use for onnxruntime.
        from phonotope_plugins.features.encoders import wav2vec2, whisper

        if isinstance(self._config, WhisperConfig):
            return whisper
        return wav2vec2

    def _new_graph(self) -> "EncoderGraph":
        from phonotope_plugins.features.encoders.layers import EncoderGraph

        tensors = self.checkpoint.tensors()
        if self.precision == "float32" or self.match_transformers:
            return EncoderGraph(tensors, products.in_float32, products.in_float32)
        for_outliers: products.Product = products.int8_by_frame
        if self._is_version_2:
            for_outliers = products.int8_by_group
        if isinstance(self._config, WhisperConfig):
            return EncoderGraph(tensors, products.int8_by_window, for_outliers)
        return EncoderGraph(tensors, for_outliers, for_outliers)

    def _build(self) -> Callable[[Floats], Floats]:
        logger.info("Loading %s up to block %d in %s", self.model, self.block, self.precision)
        config = self._config
        graph = self._new_graph()
        try:
            encode = self._compiled(graph)
            trial = encode(np.zeros(config.length + config.step, dtype=np.float32))
        except KeyError as error:
            raise InputError(f"The weights of {self.model} have no tensor {error}.") from error
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            raise InputError(f"The encoder {self.model} cannot be run: {error}") from error
        if trial.shape != (2, config.hidden_size) or not np.isfinite(trial).all():
            raise InputError(f"The weights of {self.model} are damaged or do not fit config.json.")
        return encode

    def _compiled(self, graph: "EncoderGraph") -> Callable[[Floats], Floats]:
        config = self._config
        family = self._family
        source = graph.rows
        if not self._is_version_2 or self.match_transformers:
            return graph.compile(source, ["samples"], self._onnx_encoder(graph, source))
        frames = family.add_layers(graph, config, self.block)
        run = graph.compile(source, ["frames", "channels"], frames)
        return lambda samples: run(family.network_input(samples, config))


def without_outliers(graph: Graph, frames: str) -> str:
    """A window's (frames, columns), with each oversized frame replaced by its neighbours' mean.

    From its middle blocks on, Whisper turns a few frames into attention sinks (Sun and others 2024,
    "Massive activations in large language models"). They are up to 30 times as large as the rest,
    and say nothing of the sound. In a window padded to 30 s, they would lie in the padding.
    """
    norms = graph.op("ReduceL2", frames, [1], keepdims=0)
    count = graph.length(frames)
    in_order = graph.ops("TopK", 2, norms, graph.op("Shape", norms))[0]
    middle = graph.op("Div", graph.op("Sub", count, [1, 0]), 2)
    median = graph.op("ReduceMean", graph.op("Gather", in_order, middle))
    is_ordinary = graph.op("LessOrEqual", norms, graph.op("Mul", median, _MAX_NORM_RATIO))
    ordinary = graph.op("Compress", frames, is_ordinary, axis=0)
    positions = graph.op("CumSum", graph.op("Cast", is_ordinary, to=INT64), 0)
    before = graph.rows_at(ordinary, graph.op("Sub", positions, 1))
    means = graph.op("Div", graph.op("Add", before, graph.rows_at(ordinary, positions)), 2.0)
    return graph.op("Where", graph.op("Unsqueeze", is_ordinary, [1]), frames, means)


class WhisperFamily(WhisperFamilyParams, Encoder):
    @property
    def _is_version_2(self) -> bool:
        return not self.replace_outliers

    def _onnx_encoder(self, graph: "EncoderGraph", samples: str) -> str:
        frames = super()._onnx_encoder(graph, samples)
        if self.match_transformers or not self.replace_outliers:
            return frames
        return without_outliers(graph, frames)


class Whisper(WhisperParams, WhisperFamily):
    min_window = float("inf")  # Whole windows only, as the models saved with it were trained.


class WhisperBase(WhisperBaseParams, WhisperFamily):
    pass


class WhisperSmall(WhisperSmallParams, WhisperFamily):
    pass


class Wav2Vec2(Wav2Vec2Params, Encoder):
    checkpoint_class = Wav2Vec2Checkpoint

    @property
    def _config(self) -> Config:
        config = self.checkpoint.config
        assert isinstance(config, Wav2Vec2Config)
        if self.revision == 1:
            return msgspec.structs.replace(config, do_normalize=True)
        if config.model_type == "data2vec-audio":  # transformers ignores this key for data2vec.
            return msgspec.structs.replace(config, do_stable_layer_norm=False)
        return config

    @property
    def _is_version_2(self) -> bool:
        return self.revision == 1
