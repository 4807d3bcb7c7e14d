"""Divides speech into spans of about one phone, without a transcript.

The aligner's prototypes may follow one another in any order, and a boundary is rewarded where the
spectrum changes fastest. Only the boundaries and the pauses are kept, since the names of English
phones would mean little in another language.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from phonotope.alignment import acoustics
from phonotope.alignment.acoustics import HOP, SpeechStretch
from phonotope.alignment.aligner import Scorer, map_with_progress
from phonotope.alignment.prototypes import ENGLISH_PHONES, PAUSE, FirstModel, PhoneSet, best_states
from phonotope.audio.files import audio_blocks
from phonotope.base.arrays import Floats, Ints, Mask, Report, unreported
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.numerics.hmm import HMM, NEVER, best_path

SPEECH, SILENCE = "speech", "sil"
"""The labels of the spans."""

_BOUNDARY_SCORE = -35.0
_PEAK_WEIGHT = 170.0
_CHANGE_WEIGHT = 40.0
_MIN_FRAMES = 4
_SCORE_PER_MISSING_FRAME = -5.0
_SMOOTHING_FRAMES = 2.5
_PEAK_REACH = 20
_QUIET_DECIBELS = -28
"""Relative to the loudest syllables."""
_ABOVE_BACKGROUND_DECIBELS = 4
_HISS_BANDS = slice(16, None)
_ECHO_DECIBELS = 4
_WINDOW = round(60 / HOP)


def segment_recordings(recordings: Sequence[Recording], report: Report = unreported) -> list[Tier]:
    """For each recording, spans that cover it and are labelled `SPEECH` or `SILENCE`."""
    analyser = acoustics.SoundAnalyser(None, np.asarray)

    def spans_of(recording: Recording) -> Tier:
        blocks = audio_blocks(recording.path, acoustics.RATE, recording.channel)
        return segment(analyser.analyse(blocks))

    return map_with_progress(spans_of, recordings, report, task="Dividing the speech into spans")


def segment(sound: SpeechStretch) -> Tier:
    scorer, hmm = _phone_loop()
    edges, labels = [0], list[str]()
    while edges[-1] < len(sound):
        first = edges[-1]
        is_last = len(sound) - first < 1.5 * _WINDOW
        window = sound.part(first, len(sound) if is_last else first + _WINDOW)
        features = acoustics.mfcc(window)
        spectrum = window.relative_spectrum()
        acoustics.standardise([features])
        by_state = scorer.emissions(window, features)[:, :-1]
        by_phone = best_states(by_state)
        path = best_path(hmm, by_phone, bonus=_boundary_bonus(spectrum))
        silent = _are_silent(spectrum, path.edges, path.nodes == PAUSE)
        # The end of a window is no boundary, so its last span is left to the next window.
        count = len(path.nodes) if is_last else max(1, len(path.nodes) - 1)
        edges += (first + path.edges[1 : count + 1]).tolist()
        labels += np.where(silent[:count], SILENCE, SPEECH).tolist()
    times = (np.array(edges) * HOP).round(3)
    return Tier(times[:-1], times[1:], tuple(labels), "model")


@cache
def _phone_loop() -> tuple[Scorer, HMM]:
    count = len(ENGLISH_PHONES)
    bigrams = np.full((count, count), _BOUNDARY_SCORE)
    bigrams[PAUSE, PAUSE] = NEVER
    leave = np.tile(_SCORE_PER_MISSING_FRAME * np.arange(_MIN_FRAMES)[::-1], (count, 1))
    hmm = HMM.fully_connected(bigrams, leave, np.zeros(leave.shape))
    scorer = Scorer(FirstModel.bundled(), PhoneSet(ENGLISH_PHONES[1:]))
    return scorer, replace(hmm, bonus_weights=np.ones(count))


def _boundary_bonus(spectrum: Floats) -> Floats:
    """(frames,): it grows with the spectrum's rate of change, and most at the peaks of that."""
    power = np.exp(spectrum)
    # Adding the background again keeps its random ripple from counting as change.
    envelope = acoustics.cepstra(np.log(power + 2 * np.percentile(power, 10, axis=0)))[:, :10] / 10
    envelope[:, 0] *= 0.7
    slopes = gaussian_filter1d(acoustics.change(envelope, 1), _SMOOTHING_FRAMES, axis=0)
    speed = 2.5 * _SMOOTHING_FRAMES * np.linalg.norm(slopes, axis=1)
    prominences = np.zeros(len(speed))
    peaks, properties = find_peaks(speed**1.5, prominence=0, wlen=2 * _PEAK_REACH)
    prominences[peaks] = properties["prominences"].clip(max=0.5)
    return np.asarray(_PEAK_WEIGHT * np.sqrt(prominences) + _CHANGE_WEIGHT * np.log(0.1 + speed))


def _are_silent(spectrum: Floats, edges: Ints, pauses: Mask) -> Mask:
    """Whether each span is a pause, is background noise, or is the echo before those."""
    levels = [acoustics.decibels(spectrum), acoustics.decibels(spectrum[:, _HISS_BANDS])]
    means = np.add.reduceat(levels, edges[:-1], axis=1) / np.diff(edges)
    backgrounds = np.percentile(levels, 10, axis=1, keepdims=True)
    is_background = (means < backgrounds + _ABOVE_BACKGROUND_DECIBELS).all(axis=0)
    silent = pauses | is_background | (means[0] < _QUIET_DECIBELS)
    # A fricative is weaker than its vowel too, but has more hiss.
    is_weaker = np.diff(means, axis=1).max(axis=0) < -_ECHO_DECIBELS
    falls = levels[0][edges[:-1]] - levels[0][edges[1:] - 1] > 2 * _ECHO_DECIBELS
    silent[1:-1] |= is_weaker[:-1] & falls[1:-1] & silent[2:]
    return np.asarray(silent)
