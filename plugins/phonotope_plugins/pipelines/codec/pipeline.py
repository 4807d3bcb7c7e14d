"""Trains the codec's predictors and codebooks."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phonotope.arrays import Floats, Ints, Report, frozen, spread_rows
from phonotope.data.corpus import Corpus
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.kernels.search import nearest
from phonotope.kernels.threads import single_blas
from phonotope.plugin.pipeline import Pipeline
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Answer, Stage
from phonotope_plugins.learners.kmeans.learner import KMeans
from phonotope_plugins.pipelines.codec import CodecParams
from phonotope_plugins.pipelines.codec.frame import (
    BANDS,
    COLUMNS,
    ENERGY,
    HOP,
    PITCH,
    RATE,
    VOICING,
)
from phonotope_plugins.pipelines.codec.material import excerpts
from phonotope_plugins.pipelines.codec.scheme import SPECTRUM, Scheme
from phonotope_plugins.pipelines.codec.track import MEMORY, Track, exact_memories

# What an error in each column counts. The fine part of the envelope holds the formants.
_SCALES = np.interp(np.arange(COLUMNS), [1, 10], [1, 1.5]).astype(np.float32)
_SCALES[[VOICING, PITCH]] = 5, 1
_MAX_ROWS = 200_000


class Codec(CodecParams, Pipeline):
    answer: ClassVar[Answer] = "units"

    _stage: Stage | None = None

    def stages(self) -> list[Stage]:
        return [self._stage] if self._stage else []

    def steps(
        self, corpus: Corpus, *, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        if features.name != "vocoder":
            raise InputError(
                f"Speech cannot be rebuilt from {features.name} frames; the codec needs vocoder."
            )
        self._rng = np.random.default_rng(self.random_state)
        clips = self._clips(corpus, report)
        frames = np.concatenate(clips)
        tracks: dict[str, Track] = {}
        for name, (columns, bits) in self._layout().items():
            report(0, f"Learning to predict the {name}")
            sent, most = (min(self.quality, self.n_stages), self.n_stages)
            if name != SPECTRUM:
                sent = most = 1
            track, left = self._prepare(clips, frames, columns, bits, sent, report)
            for tracks[name], units in self._grow(track, left, bits, most, report):
                if name == SPECTRUM:
                    if len(tracks[name].codebooks) == 1:
                        prototypes = self._mean_frames(frames, units, 2**bits)
                    yield self._keep(tracks, prototypes, left)

    def _layout(self) -> dict[str, tuple[list[int], int]]:
        """The columns and bits of each track."""
        if not self.energy_bits:
            columns = [*range(BANDS), VOICING]
            return {"pitch": ([PITCH], self.pitch_bits), SPECTRUM: (columns, self.bits)}
        return {
            "energy": ([ENERGY], self.energy_bits),
            "pitch": ([VOICING, PITCH], self.pitch_bits),
            SPECTRUM: (list(range(ENERGY + 1, BANDS)), self.bits),
        }

    def _clips(self, corpus: Corpus, report: Report) -> list[Floats]:
        clips, count, wanted = [], 0, 60 * self.minutes
        for frames in excerpts(corpus, wanted, self.perturb, self._rng):
            # Packets may start on any frame, so a second start gives new examples.
            for first in sorted({0, self.packet // 2}):
                whole = max(0, len(frames) - first) // self.packet * self.packet
                clips.append(frames[first : first + whole])
            count += len(frames)
            report(min(1, count * HOP / RATE / wanted), "Analysing speech")
        needed = 2 ** max(self.bits, self.pitch_bits, self.energy_bits)
        if (found := sum(map(len, clips)) // self.packet) < needed:
            raise InputError(
                f"A codebook of {needed:,} codewords needs as many packets of speech, and there "
                f"are {found:,}. Give more speech or fewer bits."
            )
        return clips

    def _prepare(
        self,
        clips: list[Floats],
        frames: Floats,
        columns: list[int],
        bits: int,
        sent: int,
        report: Report,
    ) -> tuple[Track, Floats]:
        """A track without codebooks, and what its predictor leaves of each packet."""
        size = self.packet * len(columns)
        track = Track(
            np.array(columns, dtype=np.int32),
            frames[:, columns].mean(axis=0, dtype=np.float64).astype(np.float32),
            _SCALES[columns],
            np.zeros((size, MEMORY * len(columns)), dtype=np.float32),
            np.empty((0, 2**bits, size), dtype=np.float32),
        )
        if not self.predictive:
            return track, track.packets(frames).copy()
        # A decoder predicts from coded packets, so a first codec is made to give some.
        packets = [track.packets(clip) for clip in clips]
        memories = [exact_memories(each, track.start()) for each in packets]
        track, left = _predicting(track, packets, memories)
        sample = left[spread_rows(len(left), 40 * 2**bits)]
        *_, (draft, _) = self._grow(track, sample, bits, sent, report)
        for place, each in enumerate(packets):
            report(place / len(packets), "Coding the training speech")
            memories[place] = draft.encode(each, np.full(len(each), sent), track.start())[1]
        return _predicting(track, packets, memories)

    def _grow(
        self, track: Track, left: Floats, bits: int, count: int, report: Report
    ) -> Generator[tuple[Track, Ints], None, None]:
        """Add codebooks one at a time, taking from `left` what each explains."""
        for stage in range(count):
            seed = int(self._rng.integers(2**31))
            learner = KMeans(n_clusters=2**bits, max_iter=self.max_iter, random_state=seed)
            for snapshot in learner.steps(left[spread_rows(len(left), _MAX_ROWS)]):
                report((stage + snapshot.progress) / count, "Learning codebooks")
            # Rounded as they are saved, so that later stages make up for it.
            codebook = learner.prototypes_.astype(np.float16).astype(np.float32)
            units = nearest(left, codebook).units
            left -= codebook[units]
            track = replace(track, codebooks=np.concatenate([track.codebooks, codebook[None]]))
            yield track, units

    def _mean_frames(self, frames: Floats, units: Ints, count: int) -> Floats:
        """What each first spectral codeword stands for, as a frame that views can draw."""
        owners = np.repeat(units, self.packet)
        sums = np.stack([np.bincount(owners, column, count) for column in frames.T], axis=1)
        return frozen(
            (sums + 1e-6 * frames.mean(axis=0)) / (np.bincount(owners, None, count) + 1e-6)[:, None]
        )

    def _keep(self, tracks: dict[str, Track], prototypes: Floats, left: Floats) -> Snapshot:
        spectrum = tracks[SPECTRUM]
        count = len(spectrum.codebooks)
        scheme = Scheme(dict(tracks), self.packet, min(self.quality, count))
        self._stage = scheme.stage(prototypes)
        errors = (left.reshape(-1, len(spectrum.columns)) / spectrum.scale)[
            :, spectrum.columns < BANDS
        ]
        return Snapshot(
            step=count,
            progress=count / self.n_stages,
            phase=f"codebook {count}",
            next_phase=f"codebook {count + 1}" if count < self.n_stages else "",
            prototypes=prototypes,
            metrics={
                "spectral_distortion": float(np.linalg.norm(errors, axis=1).mean()),
                "bit_rate": scheme.bit_rate(count),
            },
        )


def _predicting(
    track: Track, packets: list[Floats], memories: list[Floats]
) -> tuple[Track, Floats]:
    """With the least-squares predictor of packets from memories, and what it leaves."""
    after, before = np.concatenate(packets), np.concatenate(memories)
    with single_blas():
        # The ridge keeps the loop stable where the training speech never went.
        gram = (before.T @ before).astype(np.float64) + 0.05 * len(before) * np.eye(before.shape[1])
        predictor = np.linalg.solve(gram, before.T @ after).T.astype(np.float32, order="C")
        return replace(track, predictor=predictor), after - before @ predictor.T
