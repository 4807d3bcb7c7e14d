"""Rows for a model of single words, from sound in which pauses divide several words."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from phonotope.audio.endpoints import Word, WordCutter, onnx_word_span
from phonotope.audio.files import AudioFile
from phonotope.audio.samples import SampleArray
from phonotope.base.onnx_graph import Graph
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import FrontEnd
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.settings import RowSettings
from phonotope.data.rows.stream import Rows, joined_rows, rows_of_audio

_MAX_WORD_SECONDS = 1.5
_SLOW_SPEAKER_RATIO = 1.5
_LONG_FILE_RATIO = 2.0
"""A file that is this many times as long as the usual training word is cut at its pauses."""


def with_word_lengths(data: Dataset) -> RowSettings:
    """The data's settings, with the lengths of its rows if these are recordings of words."""
    settings = data.row_settings
    if data.per != "recording" or data.duration is None or data.label_name in (None, "speaker"):
        return settings
    usual, long = np.quantile(data.duration, [0.5, 0.99]).tolist()
    if usual > _MAX_WORD_SECONDS:
        return settings
    return msgspec.structs.replace(
        settings, word_seconds=usual, max_word_seconds=_SLOW_SPEAKER_RATIO * long
    )


def may_hold_several_words(seconds: float, settings: RowSettings) -> bool:
    return settings.word_seconds is not None and seconds > _LONG_FILE_RATIO * settings.word_seconds


def onnx_spoken_word(graph: Graph, samples: str, rate: int, settings: RowSettings) -> str:
    """The samples that an exported model of words measures.

    Sound that `may_hold_several_words` loses the silence around it, but is taken for one word.
    """
    if settings.word_seconds is None:
        return samples
    start, end, is_word = onnx_word_span(graph, samples, rate)
    length = graph.length(samples)
    is_long = graph.op("Greater", length, int(_LONG_FILE_RATIO * settings.word_seconds * rate))
    trimmed = graph.op("And", is_long, is_word)
    start = graph.op("Where", trimmed, start, 0)
    return graph.slice(samples, start, graph.op("Where", trimmed, end, length))


def rows_of_spoken_words(
    audio: AudioFile, front_end: FrontEnd, settings: RowSettings
) -> Rows | None:
    """A row for each word between pauses; None if nothing stands out from the background."""
    cutter = WordCutter(audio.rate)
    blocks = []
    for samples in audio.blocks():
        blocks += rows_of_words(cutter.push(samples), audio.rate, front_end, settings)
    blocks += rows_of_words(cutter.finish(), audio.rate, front_end, settings)
    if not blocks:
        return None
    return joined_rows(blocks)


def rows_of_words(
    words: Sequence[Word], rate: int, front_end: FrontEnd, settings: RowSettings
) -> list[Rows]:
    """One row each. A word is measured alone, as the training recordings were."""
    blocks = []
    for start, samples in words:
        audio = SampleArray(samples[:, None], rate)
        whole = Tier(np.zeros(1), np.array([audio.seconds]), ("",))
        segments = settings.segments(whole, front_end)
        row = joined_rows(list(rows_of_audio(audio, front_end, segments)))
        blocks.append(replace(row, times=np.array([start + audio.seconds / 2])))
    return blocks
