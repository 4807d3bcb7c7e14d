"""Chooses each frame's formant ceiling among the candidates.

As in FastTrack (Barreda 2021, "Fast Track: fast (nearly) automatic formant-tracking using Praat"),
the analysis with the smoothest tracks wins. FastTrack judges a whole vowel; here the costs are
summed over a sliding window, so that no segmentation is needed and the choice can be made live.
"""

from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Floats, Ints, inlined, kernel
from phonotope_plugins.features.formants.candidates import MAX_FORMANTS, Candidates

_NARROW_CANDIDATES = 2
"""The first candidates of a search have a narrow band, and count only where one of them wins."""
_AGREEMENT = 0.1
_MAX_BANDWIDTH = 850.0
"""Wider poles, in Hz, only shape the spectrum's slope. They are skipped if three others remain."""

# Weights of the costs, set on synthetic vowels and on TIMIT's training speakers. Distances between
# formants are differences of natural logarithms, summed over F1 to F3.
_MISSING = 15.0
_JUMP = 9.5
_MAX_JUMP = 0.2
_DISAGREEMENT = 4.5
_MAX_DISAGREEMENT = 0.15
_F2_BANDWIDTH = 1.8
_UNUSUAL_F3 = 10.0
_NARROW_BAND = 1.0
_SPACING = 8.0
_SPACING_BY_PITCH = -5.5
_TELEPHONE_SPACING = 4.0
_TELEPHONE_BY_PITCH = -20.0
# A typical F3 rises with the fourth root of the pitch.
_REFERENCE_PITCH, _REFERENCE_F3, _F3_EXPONENT = 130.0, 2200.0, 0.25


@dataclass(frozen=True)
class CandidateSearch:
    """Candidate analyses, with how much each is disfavoured before its formants are seen."""

    candidates: Candidates
    costs: Floats
    """(candidates,): at the reference pitch."""
    costs_by_pitch: Floats
    """(candidates,): what is added for each unit of log pitch above the reference."""

    def scored(self, spectra: Floats, pitch: Floats) -> tuple[Floats, Floats, Floats]:
        """For n frames: each candidate's cost, log F1 to F3, and their bandwidths in Hz.

        The shapes are (n, candidates), (n, candidates, 3) and (n, candidates, 3).
        """
        hertz, bandwidths = self.candidates.resonances(spectra)
        return _score_candidates(hertz, bandwidths, pitch, self.costs, self.costs_by_pitch)


def _wide_band_search() -> CandidateSearch:
    """Two ceilings for muffled speech, and seven for voices from men's to children's.

    Low ceilings resolve close formants best, but with a high pitch their poles settle on the
    harmonics. The cost therefore depends on the spacing of the formants and on the pitch.
    """
    ceilings = np.array([3600, 3600, *np.geomspace(4600, 7400, 7)])
    orders = np.array([6, 8, 10, 10, 10, 10, 10, 10, 10])
    log_spacings = np.log(ceilings / (orders / 2) / 1000)
    costs = _SPACING * log_spacings
    costs[:_NARROW_CANDIDATES] += _NARROW_BAND
    return CandidateSearch(Candidates(ceilings, orders), costs, _SPACING_BY_PITCH * log_spacings)


def _telephone_search() -> CandidateSearch:
    """A man has four formants in the telephone's band, and a woman has three."""
    ceilings = np.array([3500, 3600, 3700, 3800, 4000, 3600, 3700, 3800, 4000])
    orders = np.array([8, 8, 8, 8, 8, 7, 7, 7, 7])
    log_spacings = np.log(ceilings / (orders / 2) / 1000)
    costs = _TELEPHONE_SPACING * log_spacings
    costs_by_pitch = _TELEPHONE_BY_PITCH * log_spacings
    return CandidateSearch(Candidates(ceilings, orders), costs, costs_by_pitch)


WIDE_BAND, TELEPHONE = _wide_band_search(), _telephone_search()
"""They have equally many candidates, so that a stream can change between them at any frame."""


def fixed_ceiling(hertz: float) -> CandidateSearch:
    """Five formants below that ceiling, as in Praat."""
    candidates = Candidates(np.array([hertz]), np.array([2 * MAX_FORMANTS]))
    return CandidateSearch(candidates, np.zeros(1), np.zeros(1))


@inlined
def _distance(first: Floats, second: Floats, limit: float) -> float:
    """Between two sets of log formants, each term at most `limit`; a missing one counts as that."""
    total = 0.0
    for k in range(3):
        gap = abs(first[k] - second[k])
        total += gap if gap < limit else limit
    return total


@kernel
def _score_candidates(
    hertz: Floats, bandwidths: Floats, pitch: Floats, base_costs: Floats, costs_by_pitch: Floats
) -> tuple[Floats, Floats, Floats]:
    """What `CandidateSearch.scored` returns. A cost here is that of one frame alone.

    hertz, bandwidths: (n, candidates, poles), from `Candidates.resonances`. pitch: (n,), in Hz.
    base_costs, costs_by_pitch: (candidates,), those of the `CandidateSearch`.
    """
    count, candidates, poles = hertz.shape
    costs = np.full((count, candidates), _MISSING)
    logs = np.full((count, candidates, 3), np.nan)
    widths = np.full((count, candidates, 3), np.nan)
    for frame in range(count):
        log_pitch = np.log(pitch[frame] / _REFERENCE_PITCH)
        typical_f3 = np.log(_REFERENCE_F3) + _F3_EXPONENT * log_pitch
        for candidate in range(candidates):
            surplus, formant = -3, 0
            for pole in range(poles):
                surplus += int(hertz[frame, candidate, pole] > 0)
            if surplus < 0:
                continue
            for pole in range(poles):
                if surplus and bandwidths[frame, candidate, pole] > _MAX_BANDWIDTH:
                    surplus -= 1
                elif formant < 3:
                    logs[frame, candidate, formant] = np.log(hertz[frame, candidate, pole])
                    widths[frame, candidate, formant] = bandwidths[frame, candidate, pole]
                    formant += 1
            # A broad F2 is often two formants merged, or a pole between two.
            costs[frame, candidate] = (
                _F2_BANDWIDTH * np.log(1 + widths[frame, candidate, 1] / 100)
                + _UNUSUAL_F3 * (logs[frame, candidate, 2] - typical_f3) ** 2
                + base_costs[candidate]
                + costs_by_pitch[candidate] * log_pitch
            )
        # True formants stay where they are when the ceiling changes a little.
        for candidate in range(candidates if candidates > 1 else 0):
            below = candidate - 1 if candidate else 1
            if candidate + 1 < candidates:
                above = candidate + 1
            else:
                above = candidate - 1
            for other in (below, above):
                gap = _distance(logs[frame, candidate], logs[frame, other], _MAX_DISAGREEMENT)
                costs[frame, candidate] += _DISAGREEMENT * gap / 2
    return costs, logs, widths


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
    if count:
        return float(scratch[(count - 1) // 2] + scratch[count // 2]) / 2
    return np.nan


@kernel
def choose_formants(
    logs: Floats, costs: Floats, weights: Floats, context: int
) -> tuple[Floats, Ints]:
    """F1 to F3 in Hz, and the winning candidate, of all but `context` + 1 frames at either end.

    A frame without formants has NaN and -1. `logs` and `costs` are the results of
    `CandidateSearch.scored`.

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
    formants = np.full((count - 2 * context - 2, 3), np.nan)
    scratch = np.empty(3 * candidates)
    winners = np.full(len(formants), -1)
    for index in range(len(formants)):
        frame = index + context + 1
        best = -1
        lowest = np.inf
        for candidate in range(candidates if weights[frame] else 0):
            total = 0.0
            for offset in range(len(window)):
                total += window[offset] * weighted[index + 1 + offset, candidate]
            if total < lowest and not np.isnan(logs[frame, candidate, 2]):
                best, lowest = candidate, total
        if best < 0:
            continue
        winners[index] = best
        near = logs[frame - 1 : frame + 2]
        first = min(best, _NARROW_CANDIDATES)
        for k in range(3):
            centre = _median_near(near[:, best : best + 1, k], 0.0, np.inf, scratch)
            agreed = _median_near(near[:, first:, k], centre, _AGREEMENT, scratch)
            formants[index, k] = np.exp(centre if np.isnan(agreed) else agreed)
    return formants, winners
