"""Chooses one channel of a recording, for analyses that a mix would mislead.

Two microphones at different distances from a speaker hear the same speech at slightly different
times. Their sum has notches in its spectrum, 1,667 Hz apart for a delay of 0.6 ms, which move the
formants. One channel alone has no notches.
"""

import numpy as np

from phonotope.audio.files import AudioFile, spread_spans
from phonotope.base.arrays import Floats

_SPANS = 60
_SPAN_SECONDS = 0.5
_BLOCK_SECONDS = 0.05
_SPEECH_RANGE = 10**-1.5
"""A block within 15 dB of its channel's loudest holds speech."""
_MAX_SHORTFALL = 10**-1.0
"""The chosen channel may hear another's speech at most 10 dB more weakly than that channel does."""


def clearest_channel(audio: AudioFile) -> int | None:
    """The strongest channel, counted from 0, if it hears all the speech that the others hear.

    It is None where the channels must be mixed, as when each has its own speaker. A channel that
    has been chosen already stays.
    """
    if audio.channel is not None or audio.channels == 1:
        return audio.channel
    powers = _block_powers(audio)
    if not powers.any():
        return None
    strongest = int(powers.sum(axis=0).argmax())
    speech = powers > _SPEECH_RANGE * powers.max(axis=0)
    # Each channel is compared at its own gain, so that a quiet second speaker is noticed.
    relative = powers / np.maximum(powers.max(axis=0), 1e-30)
    missed = speech & (relative[:, [strongest]] < _MAX_SHORTFALL * relative)
    # A channel that is silent in the sample may have a speaker elsewhere, and mixes harmlessly.
    if not powers.any(axis=0).all() or (missed.sum(axis=0) > 0.1 * speech.sum(axis=0)).any():
        return None
    return strongest


def _block_powers(audio: AudioFile) -> Floats:
    """(blocks, channels): the variances of short blocks from all over the recording."""
    length = round(_BLOCK_SECONDS * audio.rate)
    powers = [np.zeros((1, audio.channels))]
    for start, stop in spread_spans(audio, _SPANS, _SPAN_SECONDS):
        audio.seek(start)
        samples = np.nan_to_num(audio.take(stop - start), posinf=0, neginf=0)
        blocks = samples[: len(samples) // length * length].reshape(-1, length, audio.channels)
        powers.append(blocks.var(axis=1, dtype=np.float64))
    return np.concatenate(powers)
