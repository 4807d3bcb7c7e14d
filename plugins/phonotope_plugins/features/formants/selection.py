"""Chooses each frame's formant ceiling among the candidates.

As in FastTrack (Barreda 2021, "Fast Track: fast (nearly) automatic formant-tracking using Praat"),
the analysis with the smoothest tracks wins. FastTrack judges a whole vowel; here the costs are
summed over a sliding window, so that no segmentation is needed and the choice can be made live.
"""

import numpy as np

from phonotope.plugin import Floats, inlined, kernel

CEILINGS = np.array([3600, 3600, *np.geomspace(4600, 7400, 7)])
"""In Hz. The first two suit telephone speech; the others suit voices from men's to children's."""
FORMANT_COUNTS = np.array([3, 4, 5, 5, 5, 5, 5, 5, 5])
NARROW_CANDIDATES = 2

_AGREEMENT = 0.1
_MAX_BANDWIDTH = 850.0
"""Wider poles, in Hz, only shape the spectrum's slope. They are skipped if three others remain."""

# Weights of the costs, set on synthetic vowels and on TIMIT's training speakers. Distances between
# formants are differences of natural logarithms, summed over F1 to F3.
_MISSING = 15.0
_JUMP, _MAX_JUMP = 9.5, 0.2
_DISAGREEMENT, _MAX_DISAGREEMENT = 4.5, 0.15
_F2_BANDWIDTH = 1.8
_UNUSUAL_F3 = 10.0
_NARROW_BAND = 1.0
_SPACING, _SPACING_BY_PITCH = 8.0, -5.5
# A typical F3 rises with the fourth root of the pitch.
_REFERENCE_PITCH, _REFERENCE_F3, _F3_EXPONENT = 130.0, 2200.0, 0.25


@inlined
def _distance(first: Floats, second: Floats, limit: float) -> float:
    """Between two sets of log formants, each term at most `limit`; a missing one counts as that."""
    total = 0.0
    for k in range(3):
        gap = abs(first[k] - second[k])
        total += gap if gap < limit else limit
    return total


@kernel
def score_candidates(
    hertz: Floats, bandwidths: Floats, pitch: Floats, spacings: Floats
) -> tuple[Floats, Floats]:
    """Each candidate's log F1 to F3, (n, candidates, 3), and its cost in that frame alone.

    `hertz` and `bandwidths` are as `Candidates.resonances` gives them. `pitch` is (n,) in Hz, and
    `spacings` is each candidate's ceiling divided by its number of formants, in kHz.
    """
    count, candidates, poles = hertz.shape
    logs, costs = np.full((count, candidates, 3), np.nan), np.full((count, candidates), _MISSING)
    for frame in range(count):
        log_pitch = np.log(pitch[frame] / _REFERENCE_PITCH)
        typical_f3 = np.log(_REFERENCE_F3) + _F3_EXPONENT * log_pitch
        for candidate in range(candidates):
            surplus, found, f2_bandwidth = -3, 0, 0.0
            for pole in range(poles):
                surplus += int(hertz[frame, candidate, pole] > 0)
            if surplus < 0:
                continue
            for pole in range(poles):
                if surplus and bandwidths[frame, candidate, pole] > _MAX_BANDWIDTH:
                    surplus -= 1
                elif found < 3:
                    logs[frame, candidate, found] = np.log(hertz[frame, candidate, pole])
                    if found == 1:
                        f2_bandwidth = bandwidths[frame, candidate, pole]
                    found += 1
            # A broad F2 is often two formants merged, or a pole between two. Low ceilings resolve
            # close formants best, but with a high pitch their poles settle on the harmonics.
            costs[frame, candidate] = (
                _F2_BANDWIDTH * np.log(1 + f2_bandwidth / 100)
                + _UNUSUAL_F3 * (logs[frame, candidate, 2] - typical_f3) ** 2
                + (_SPACING + _SPACING_BY_PITCH * log_pitch) * np.log(spacings[candidate])
                + (_NARROW_BAND if candidate < NARROW_CANDIDATES else 0.0)
            )
        # True formants stay where they are when the ceiling changes a little.
        for candidate in range(candidates if candidates > 1 else 0):
            below = candidate - 1 if candidate else 1
            above = candidate + 1 if candidate + 1 < candidates else candidate - 1
            for other in (below, above):
                gap = _distance(logs[frame, candidate], logs[frame, other], _MAX_DISAGREEMENT)
                costs[frame, candidate] += _DISAGREEMENT * gap / 2
    return logs, costs


@inlined
def _median_near(values: Floats, centre: float, tolerance: float, scratch: Floats) -> float:
    """The median of the (frames, candidates) values within `tolerance` of `centre`, not NaN."""
    count = 0
    for frame in range(values.shape[0]):
        for candidate in range(values.shape[1]):
            value = values[frame, candidate]
            if abs(value - centre) < tolerance:
                slot, count = count, count + 1
                while slot and scratch[slot - 1] > value:
                    scratch[slot] = scratch[slot - 1]
                    slot -= 1
                scratch[slot] = value
    return float(scratch[(count - 1) // 2] + scratch[count // 2]) / 2 if count else np.nan


@kernel
def choose_formants(logs: Floats, costs: Floats, weights: Floats, context: int) -> Floats:
    """F1 to F3 in Hz of all but `context` + 1 frames at either end; NaN where there are none.

    Costs are summed under a Hann window of `context` frames on either side, and each frame also
    counts by its own weight, (n,), which is 0 where it was not analysed. Each formant is the
    median, over three frames, of the estimates that agree with the cheapest candidate's.
    """
    count, candidates = costs.shape
    weighted = np.zeros((count, candidates))
    for frame in range(1, count):
        for candidate in range(candidates if weights[frame] else 0):
            jump = _distance(logs[frame, candidate], logs[frame - 1, candidate], _MAX_JUMP)
            weighted[frame, candidate] = weights[frame] * (costs[frame, candidate] + _JUMP * jump)
    window = np.cos(np.pi / 2 * np.arange(-context, context + 1) / (context + 1)) ** 2
    formants, scratch = np.full((count - 2 * context - 2, 3), np.nan), np.empty(3 * candidates)
    for index in range(len(formants)):
        frame, best, lowest = index + context + 1, -1, np.inf
        for candidate in range(candidates if weights[frame] else 0):
            total = 0.0
            for offset in range(len(window)):
                total += window[offset] * weighted[index + 1 + offset, candidate]
            if total < lowest and not np.isnan(logs[frame, candidate, 2]):
                best, lowest = candidate, total
        if best < 0:
            continue
        near = logs[frame - 1 : frame + 2]
        first = min(best, NARROW_CANDIDATES)  # Those of a narrow band count only if one has won.
        for k in range(3):
            centre = _median_near(near[:, best : best + 1, k], 0.0, np.inf, scratch)
            agreed = _median_near(near[:, first:, k], centre, _AGREEMENT, scratch)
            formants[index, k] = np.exp(centre if np.isnan(agreed) else agreed)
    return formants
