"""Trains the codec's predictors and codebooks."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phonotope.plugin import (
    Answer,
    Corpus,
    Features,
    Floats,
    InputError,
    Ints,
    Pipeline,
    Report,
    Snapshot,
    Stage,
    frozen,
    sample_evenly,
    single_blas,
    train_codebooks,
)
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
from phonotope_plugins.pipelines.codec.scheme import SPECTRUM, Scheme
from phonotope_plugins.pipelines.codec.track import HISTORY_FRAMES, Track, unquantised_histories
from phonotope_plugins.pipelines.codec.training_speech import excerpts

# The weight of each column in the distance. The higher coefficients hold the formants.
_SCALES = np.interp(np.arange(COLUMNS), [1, 10], [1, 1.5]).astype(np.float32)
_SCALES[[VOICING, PITCH]] = 5, 1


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
        if features.complete().settings["normalise_level"]:
            raise InputError("The codec restores the level of speech: set normalise_level=false.")
        self._rng = np.random.default_rng(self.random_state)
        clips = self._training_clips(corpus, report)
        frames = np.concatenate(clips)
        tracks: dict[str, Track] = {}
        for name, (columns, bits) in self._layout().items():
            report(0, f"Learning to predict the {name}")
            sent = min(self.quality, self.n_stages)
            stages = self.n_stages
            if name != SPECTRUM:
                sent = stages = 1
            track, residual = self._fit_predictor(clips, frames, columns, bits, sent, report)
            for tracks[name], units in self._add_codebooks(track, residual, bits, stages, report):
                if name == SPECTRUM:
                    if len(tracks[name].codebooks) == 1:
                        prototypes = self._mean_frames(frames, units, 2**bits)
                    yield self._snapshot(tracks, prototypes, residual)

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

    def _training_clips(self, corpus: Corpus, report: Report) -> list[Floats]:
        clips = []
        count = 0
        wanted = 60 * self.minutes
        for frames in excerpts(corpus, wanted, self.perturb, self._rng):
            # Packets may start on any frame, so a second start gives new examples.
            for first in sorted({0, self.packet // 2}):
                whole = max(0, len(frames) - first) // self.packet * self.packet
                clips.append(frames[first : first + whole])
            count += len(frames)
            report(min(1, count * HOP / RATE / wanted), "Analysing speech")
        needed = 2 ** max(self.bits, self.pitch_bits, self.energy_bits)
        packet_count = sum(map(len, clips)) // self.packet
        if packet_count < needed:
            raise InputError(
                f"A codebook of {needed:,} codewords needs as many packets of speech, and there "
                f"are {packet_count:,}. Give more speech or fewer bits."
            )
        return clips

    def _fit_predictor(
        self,
        clips: list[Floats],
        frames: Floats,
        columns: list[int],
        bits: int,
        sent: int,
        report: Report,
    ) -> tuple[Track, Floats]:
        """A track with a predictor and no codebooks, and each packet's prediction residual."""
        size = self.packet * len(columns)
        track = Track(
            np.array(columns, dtype=np.int32),
            frames[:, columns].mean(axis=0, dtype=np.float64).astype(np.float32),
            _SCALES[columns],
            np.zeros((size, HISTORY_FRAMES * len(columns)), dtype=np.float32),
            np.empty((0, 2**bits, size), dtype=np.float32),
        )
        if not self.predictive:
            return track, track.packets(frames).copy()
        # A decoder predicts from coded packets, so a draft codec is trained to supply them.
        packets = [track.packets(clip) for clip in clips]
        histories = [unquantised_histories(packet, track.initial_history()) for packet in packets]
        track, residual = _least_squares(track, packets, histories)
        sample = residual[sample_evenly(len(residual), 40 * 2**bits)]
        *_, (draft, _) = self._add_codebooks(track, sample, bits, sent, report)
        for index, packet in enumerate(packets):
            report(index / len(packets), "Coding the training speech")
            histories[index] = draft.encode(
                packet, np.full(len(packet), sent), track.initial_history()
            )[1]
        return _least_squares(track, packets, histories)

    def _add_codebooks(
        self, track: Track, residual: Floats, bits: int, count: int, report: Report
    ) -> Generator[tuple[Track, Ints], None, None]:
        """Train `count` codebooks on `residual`, which is updated in place.

        Yields the track after each, with each packet's code in that codebook.
        """
        for fraction, codebook, units in train_codebooks(
            residual, count, 2**bits, self.max_iter, self._rng, stored_as=np.float16
        ):
            report(fraction, "Learning codebooks")
            if codebook is not None and units is not None:
                track = replace(track, codebooks=np.concatenate([track.codebooks, codebook[None]]))
                yield track, units

    def _mean_frames(self, frames: Floats, units: Ints, count: int) -> Floats:
        """(codewords, columns): the mean frame of each codeword of the first spectral codebook."""
        frame_units = np.repeat(units, self.packet)
        sums = np.stack([np.bincount(frame_units, column, count) for column in frames.T], axis=1)
        return frozen(
            (sums + 1e-6 * frames.mean(axis=0))
            / (np.bincount(frame_units, None, count) + 1e-6)[:, None]
        )

    def _snapshot(self, tracks: dict[str, Track], prototypes: Floats, residual: Floats) -> Snapshot:
        spectrum = tracks[SPECTRUM]
        count = len(spectrum.codebooks)
        scheme = Scheme(dict(tracks), self.packet, min(self.quality, count))
        self._stage = scheme.stage(prototypes)
        errors = (residual.reshape(-1, len(spectrum.columns)) / spectrum.scale)[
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


def _least_squares(
    track: Track, packets: list[Floats], histories: list[Floats]
) -> tuple[Track, Floats]:
    """The track with a ridge predictor of packets from histories, and the prediction residuals."""
    targets = np.concatenate(packets)
    inputs = np.concatenate(histories)
    with single_blas():
        # The ridge keeps the loop stable on sound unlike the training speech.
        gram = (inputs.T @ inputs).astype(np.float64) + 0.05 * len(inputs) * np.eye(inputs.shape[1])
        predictor = np.linalg.solve(gram, inputs.T @ targets).T.astype(np.float32, order="C")
        return replace(track, predictor=predictor), targets - inputs @ predictor.T
