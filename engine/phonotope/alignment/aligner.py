"""Aligns utterances to their transcripts, and adapts the prototypes to them on the way."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from phonotope.alignment import acoustics, boundaries, fit
from phonotope.alignment.acoustics import HOP, SpeechStretch
from phonotope.alignment.network import AlignmentGraph, build_network
from phonotope.alignment.prototypes import (
    PAUSE,
    STATES,
    FirstModel,
    PhoneSet,
    Prototypes,
    best_states,
)
from phonotope.alignment.result import TIME_DECIMALS, AlignedPhone
from phonotope.alignment.transcripts import Word
from phonotope.base.arrays import Floats, Ints, Mask, Report, sample_evenly, unreported
from phonotope.numerics.hmm import BestPath, best_path
from phonotope.numerics.kernels.threads import in_parallel, single_blas

Item = TypeVar("Item")
T = TypeVar("T")

_ROUNDS = 4
_ADAPTATION_SECONDS = 600
"""More speech than this would slow the rounds down without improving the prototypes."""
_RECOGNISING_WEIGHTS = (0.5, 0.25)
"""Of the MFCCs and the encoder, where the question is which phone was said."""
_PLACING_WEIGHTS = (1.0, 0.05)
"""Where the question is when. Adapted short-time spectra are better at that."""
_CHANGE_BONUS, _CHANGE_REACH = 25.0, 4
_ANY_SOUND_SCORE = -4.0
"""For each frame of a noise or an unknown symbol, relative to the best prototype."""
_NOISE_IN_PAUSE_SCORE = -20.0
_PAUSE_START_FRAMES, _PAUSE_END_FRAMES = 10, 5
_BAND_REACH = round(0.6 / HOP)
"""How far a word may lie from where the test of the transcript's fit found it."""
_PRIOR_DURATIONS = 3
_TEMPERATURE = 2.0
_ITEMS_PER_REPORT = 64


@dataclass(frozen=True, eq=False)
class Utterance:
    sound: SpeechStretch
    features: Floats
    """(frames, 3 * CEPSTRA): MFCCs, standardised for the speaker."""
    words: tuple[Word, ...]
    is_forced: bool = False
    """The user says that the transcript is right, however badly it fits."""

    @property
    def is_corrected(self) -> bool:
        """Whether the user has worked on it with much the same text, which must therefore fit."""
        known_words = sum(word.was_aligned for word in self.words)
        has_fixed = any(word.fixed_boundaries for word in self.words)
        return has_fixed and 2 * known_words >= len(self.words)

    @property
    def phone_count(self) -> int:
        return sum(len(word.pronunciations[0]) for word in self.words)


class Scorer:
    """Scores frames with the prototypes of the MFCCs, and of the encoder if it was run."""

    def __init__(self, model: FirstModel, phones: PhoneSet) -> None:
        self.phones = phones
        self._first = Prototypes(phones.first_means(model.mfcc_means), model.mfcc_covariance)
        self._mfcc = self._first
        identity = np.eye(model.encoder_means.shape[1])
        self._encoder = Prototypes(phones.first_means(model.encoder_means), identity)

    def adapt(self, frames: Floats, winners: Ints) -> None:
        self._mfcc = self._first.adapted(frames, winners)

    def emissions(self, sound: SpeechStretch, features: Floats, step: int = 1) -> Floats:
        """(frames, phones * STATES + 1) for every `step`-th frame, relative to its best score.

        Only a `step` of 1 serves to place boundaries.
        """
        scores = self._mfcc.scores(features[step // 2 :: step])
        if sound.encoded is not None:
            is_placing = step == 1 and self._mfcc is not self._first
            mfcc_weight, encoder_weight = _PLACING_WEIGHTS if is_placing else _RECOGNISING_WEIGHTS
            encoded = self._encoder.scores(sound.encoded_frames(step)[: len(scores)])
            scores *= mfcc_weight
            scores += np.multiply(encoded, encoder_weight, out=encoded)
        emissions = np.empty((len(scores), scores.shape[1] + 1), np.float32)
        np.subtract(scores, scores.max(axis=1, keepdims=True), out=emissions[:, :-1])
        emissions[:, -1] = _ANY_SOUND_SCORE
        emissions[:, PAUSE] = emissions[:, :STATES].max(axis=1, initial=_NOISE_IN_PAUSE_SCORE)
        return emissions


class Aligner:
    """Aligns utterances that share a language. Each step works on all of them."""

    def __init__(self, utterances: Sequence[Utterance], scorer: Scorer) -> None:
        self.utterances, self.scorer = utterances, scorer
        self.networks = [build_network(utterance.words, scorer.phones) for utterance in utterances]
        self._rough_paths: dict[int, BestPath] = {}
        self._log_durations: dict[str, float] = defaultdict(float)

    def run(self, report: Report = unreported) -> list[tuple[float, tuple[AlignedPhone, ...]]]:
        """Each utterance's fit and its phones. It has none if its transcript does not fit."""
        if not self.utterances:
            return []
        everything = range(len(self.utterances))
        fits = np.array(map_with_progress(self._fit, everything, report, (0, 0.2), "Checking"))
        needed = fit.needed_fits(fits, np.array([one.phone_count for one in self.utterances]))
        is_sure = np.array([one.is_corrected for one in self.utterances])
        is_sure |= np.array([one.is_forced for one in self.utterances]) & np.isfinite(fits)
        is_exchanged = self._are_exchanged(fits, np.flatnonzero(~is_sure))
        is_fitting = is_sure | ((fits >= needed) & ~is_exchanged)
        # A wrong transcript would teach the prototypes wrong sounds.
        self.adapt(self._sample(np.flatnonzero(is_fitting)), report)
        # An unusual voice or sound may fit only now.
        is_exchanged = self._are_exchanged(fits, np.flatnonzero(is_exchanged), adapted=True)
        doubtful = np.flatnonzero(~is_fitting & ~is_exchanged).tolist()
        fits[doubtful] = map_with_progress(self._fit, doubtful)
        is_fitting[doubtful] = fits[doubtful] >= needed[doubtful]
        fitting = np.flatnonzero(is_fitting).tolist()
        aligned = map_with_progress(self._phones, fitting, report, (0.5, 1))
        phones = dict(zip(fitting, aligned, strict=True))
        scores = fits.clip(0).round(3).tolist()
        return [(scores[index], phones.get(index, ())) for index in everything]

    def decode(self, index: int) -> tuple[Floats, BestPath]:
        """One utterance's emissions under the present prototypes, and its best path."""
        utterance, network = self.utterances[index], self.networks[index]
        emissions = self.scorer.emissions(utterance.sound, utterance.features)
        rough = self._rough_paths.get(index)
        if rough is None or network.fixed:
            band = network.band(utterance.sound.first_frame, len(emissions))
        else:
            nodes = rough.nodes.repeat(fit.STEP * np.diff(rough.edges))
            band = network.band_around(np.append(nodes, nodes[-1])[: len(emissions)], _BAND_REACH)
        bonus = _change_bonus(utterance.features)
        return emissions, best_path(network.hmm, emissions, bonus=bonus, band=band)

    def winners(self, index: int, path: BestPath) -> Ints:
        """The prototype that each frame of a path was aligned to."""
        return with_pause_edges(
            self.networks[index].hmm.columns[path.nodes].repeat(np.diff(path.edges))
        )

    def _fit(self, index: int) -> float:
        utterance, hmm = self.utterances[index], self.networks[index].hmm
        emissions = self.scorer.emissions(utterance.sound, utterance.features, fit.STEP)
        path = self._rough_paths[index] = best_path(hmm, emissions)
        return fit.fit_of(path, hmm, emissions)

    def _are_exchanged(self, fits: Floats, open_to_doubt: Ints, adapted: bool = False) -> Mask:
        """Once the MFCCs are `adapted`, they alone give a second opinion on the first verdict."""
        frames = np.array([len(utterance.features) for utterance in self.utterances])
        phones = np.array([utterance.phone_count for utterance in self.utterances])
        sizes = phones[open_to_doubt], frames[open_to_doubt]
        candidates = open_to_doubt[fit.exchange_candidates(fits[open_to_doubt], *sizes)].tolist()
        hmms = [self.networks[index].hmm for index in candidates]

        def shortfalls(index: int) -> Floats:
            utterance = self.utterances[index]
            sound = replace(utterance.sound, encoded=None) if adapted else utterance.sound
            return fit.shortfalls(hmms, self.scorer.emissions(sound, utterance.features, fit.STEP))

        is_exchanged = np.zeros(len(fits), bool)
        if len(candidates) > 1:
            costs = np.array(map_with_progress(shortfalls, candidates))
            with_encoder = self.utterances[0].sound.encoded is not None
            is_exchanged[candidates] = fit.are_exchanged(costs, with_encoder)
        return is_exchanged

    def _sample(self, indices: Ints) -> list[int]:
        seconds = HOP * sum(len(self.utterances[index].features) for index in indices)
        count = int(np.ceil(len(indices) * min(1, _ADAPTATION_SECONDS / max(seconds, 1))))
        return [int(indices[at]) for at in sample_evenly(len(indices), count)]

    def adapt(self, sample: Sequence[int], report: Report = unreported) -> None:
        """Adapt the prototypes to these utterances, and learn the usual durations of phones."""
        paths: dict[int, BestPath] = {}
        for round_number in range(_ROUNDS):
            report(0.2 + 0.3 * round_number / _ROUNDS, "Adapting to the voices")
            decoded = zip(
                sample, map_with_progress(lambda index: self.decode(index)[1], sample), strict=True
            )
            paths = {index: path for index, path in decoded if len(path.nodes)}
            if not paths:
                return
            frames = np.concatenate([self.utterances[index].features for index in paths])
            winners = np.concatenate([self.winners(index, path) for index, path in paths.items()])
            known = winners < STATES * self.scorer.phones.any_sound
            if not known.any():
                return
            self.scorer.adapt(frames[known], winners[known])
        self._learn_durations(paths)

    def cues(self, index: int, emissions: Floats, labels: Sequence[str], edges: Ints) -> Floats:
        utterance, numbers = self.utterances[index], self.scorer.phones.numbers
        return boundaries.boundary_cues(
            utterance.sound,
            utterance.features,
            emissions,
            edges,
            np.array([numbers.get(label, PAUSE) for label in labels]),
            np.array([self._log_durations[label] for label in labels]),
        )

    def _learn_durations(self, paths: dict[int, BestPath]) -> None:
        observed = defaultdict(list)
        for index, path in paths.items():
            network = self.networks[index]
            phones, edges = phone_edges(network, path)
            for phone, log_frames in zip(phones, np.log(np.diff(edges)).tolist(), strict=True):
                if network.labels[phone]:
                    observed[network.labels[phone]].append(log_frames)
        overall = float(np.concatenate(list(observed.values())).mean())
        for label in self.scorer.phones.numbers:
            total = sum(observed[label]) + _PRIOR_DURATIONS * overall
            self._log_durations[label] = total / (len(observed[label]) + _PRIOR_DURATIONS)

    def _phones(self, index: int) -> tuple[AlignedPhone, ...]:
        network, phone_set = self.networks[index], self.scorer.phones
        first_frame = self.utterances[index].sound.first_frame
        emissions, path = self.decode(index)
        if not len(path.nodes):
            return ()
        phones, edges = phone_edges(network, path)
        labels = [network.labels[phone] for phone in phones]
        fixed = {round(seconds / HOP) - first_frame: seconds for _, seconds in network.fixed}
        moved: Floats = edges.astype(np.float64)
        if len(phones) > 1:
            classes = [phone_set.broad_classes.get(label, "silence") for label in labels]
            movable = np.array([edge not in fixed for edge in edges[1:-1].tolist()])
            cues = self.cues(index, emissions, labels, edges)
            moved = boundaries.refined(edges, cues, classes, movable)
        times = ((first_frame + moved) * HOP).round(TIME_DECIMALS).tolist()
        times = [fixed.get(edge, time) for edge, time in zip(edges.tolist(), times, strict=True)]
        numbers = np.array([phone_set.numbers.get(label, PAUSE) for label in labels])
        scores, rivals = _phone_scores(emissions, path, edges, numbers)
        return tuple(
            AlignedPhone(
                times[position],
                times[position + 1],
                label,
                int(network.words[phones[position]]),
                round(float(scores[position]), 4),
                phone_set.labels[int(rivals[position])],
            )
            for position, label in enumerate(labels)
            if label
        )


def map_with_progress(
    work: Callable[[Item], T],
    items: Sequence[Item],
    report: Report = unreported,
    fractions: tuple[float, float] = (0, 1),
    task: str = "Aligning",
) -> list[T]:
    """`work` for each item, on all cores. Progress is reported between the two `fractions`."""
    results: list[T] = []
    start, end = fractions
    for first in range(0, len(items), _ITEMS_PER_REPORT):
        report(start + (end - start) * first / len(items), task)
        indices = range(first, min(first + _ITEMS_PER_REPORT, len(items)))
        with single_blas():
            pieces = [range(index, index + 1) for index in indices]
            results += in_parallel(lambda index, _: work(items[index]), pieces)
    return results


def phone_edges(network: AlignmentGraph, path: BestPath) -> tuple[list[int], Ints]:
    """The phones and pauses on a path, as indices into the network's labels, and their edges."""
    phones = network.node_phones[path.nodes]
    firsts = np.flatnonzero(np.diff(phones, prepend=-1))
    return phones[firsts].tolist(), np.append(path.edges[firsts], path.edges[-1])


def with_pause_edges(winners: Ints) -> Ints:
    """Give the start and the end of each pause to prototypes of their own.

    Otherwise the phones beside a pause would claim the echo after them and the breath before them.
    """
    speech = winners >= STATES
    frames = np.arange(len(winners))
    last_speech = np.maximum.accumulate(np.where(speech, frames, -np.inf))
    next_speech = np.minimum.accumulate(np.where(speech, frames, np.inf)[::-1])[::-1]
    pause_states = np.where(frames - last_speech <= _PAUSE_START_FRAMES, 1, 0)
    pause_states[next_speech - frames <= _PAUSE_END_FRAMES] = 2
    return np.where(speech, winners, pause_states)


def _change_bonus(features: Floats) -> Floats:
    """(frames,): the reward for a boundary at each frame, where the spectrum changes."""
    squares = np.square(acoustics.change(features[:, : acoustics.CEPSTRA], _CHANGE_REACH))
    squares[:, 0] *= 4  # The level tells more than any other one coefficient.
    return np.asarray(_CHANGE_BONUS * np.sqrt(squares.mean(axis=1)))


def _phone_scores(
    emissions: Floats, path: BestPath, edges: Ints, numbers: Ints
) -> tuple[Floats, Ints]:
    """The posterior probability of each aligned phone, and the number of its strongest rival."""
    by_node = np.add.reduceat(emissions[:, :-1], path.edges[:-1])
    by_node = best_states(by_node)
    by_phone = np.add.reduceat(by_node, np.searchsorted(path.edges, edges[:-1]))
    likelihoods = np.exp(by_phone.astype(np.float64) / np.diff(edges)[:, None] / _TEMPERATURE)
    posteriors = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    known = np.flatnonzero(numbers < posteriors.shape[1])
    scores = np.zeros(len(numbers))
    scores[known] = posteriors[known, numbers[known]]
    posteriors[known, numbers[known]] = -1
    return scores, posteriors.argmax(axis=1)
