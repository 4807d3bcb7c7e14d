"""The context stream of models of format version 2, which quantized the projection's outputs."""

from collections.abc import Mapping

import numpy as np

from phonotope.plugin import Array, Floats, Ints, Stage, nearest, softmax, unit_length
from phonotope_plugins.pipelines.language.context import LanguageOutputs
from phonotope_plugins.pipelines.language.documents import Concepts

_CLEAR_LOGIT = 10.0
_PROBE_CONTEXTS = 10


def has_context_tokens(stage: Stage) -> bool:
    return "context_codebook" in stage.arrays


def context_point(arrays: Mapping[str, Array], logits: Floats) -> Floats:
    """The position of (contexts, 99) logits in the concept space of the context tokens."""
    codebook = arrays["context_codebook"]
    tokens: Ints = np.empty(0, np.int32)
    if len(logits):
        kept = softmax(logits)[:, arrays["context_columns"]]
        rest = (1 - kept.sum(axis=1)).clip(0)
        tokens = nearest(np.sqrt(np.column_stack([kept, rest]), dtype=np.float32), codebook).units
    return Concepts.from_arrays(arrays, "context_").point(tokens, len(codebook))


def background_similarities(arrays: Mapping[str, Array], point: Floats) -> Floats:
    """(languages,): the cosine that each language must reach, to beat the background class."""
    background = np.dot(*unit_length(np.array([point, arrays["context_background"]])))
    return np.asarray(background + arrays["context_margins"])


def without_context_tokens(stage: Stage) -> Stage:
    """The stage in today's form, so that it can be taught.

    Each language gets the output of the projection that, alone, leads most clearly to it.
    """
    arrays = stage.arrays
    count = len(arrays["class_points"])
    width = len(arrays["projection_output_bias"])
    votes = np.zeros((count, width), np.float32)
    for column in arrays["context_columns"]:
        logits = np.zeros((_PROBE_CONTEXTS, width), np.float32)
        logits[:, column] = _CLEAR_LOGIT
        point = context_point(arrays, logits)
        if point.argmax() < count:
            votes[point.argmax(), column] = point.max()
    has_output = np.asarray(votes.any(axis=1))
    outputs = LanguageOutputs(
        own=np.where(has_output, votes.argmax(axis=1), -1),
        shared=np.repeat(~has_output[:, None], width, axis=1).astype(np.float32),
    )
    kept = {name: array for name, array in arrays.items() if not name.startswith("context_")}
    return Stage(stage.kind, kept | outputs.to_arrays(), stage.settings)
