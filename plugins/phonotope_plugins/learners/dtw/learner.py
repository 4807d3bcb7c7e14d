"""Word templates as an estimator.

They start from k-means with DTW barycentre averaging (Petitjean, Ketterlin and Gançarski, 2011),
and are refined by GLVQ under the DTW distance (Jain and Schultz, 2018).
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    Array,
    Classifier,
    Floats,
    InputError,
    Ints,
    Snapshot,
    Stage,
    Validation,
    sample_evenly,
    single_blas,
)
from phonotope_plugins.learners.dtw import DTWParams
from phonotope_plugins.learners.dtw.stage import sequences_of, unit_frames, without_means
from phonotope_plugins.learners.dtw.warping import aligned_sums, distances

_AVERAGING_ROUNDS = 4
_ROWS_AVERAGED = 200
_ROWS_PER_EPOCH = 5000
_BATCH = 96
_ROWS_MEASURED = 300
_RATE = 0.5
_STEEPNESS = 25.0
_SPECTRAL_REJECTION, _ENCODER_REJECTION, _ENCODER_WIDTH = 0.03, 0.62, 384
_NOISE = 0.7
"""The length of the random vectors added to unit frames: one for each frame, one for each word."""


class DTW(DTWParams, Classifier):
    """`templates_` is (templates, steps, d), in standardised frames of unit length."""

    templates_: Floats
    _hears_words = False

    def automatic_params(self, *, speech: bool, time_steps: int) -> Mapping[str, Any]:
        self._hears_words = speech and time_steps > 1
        return {"time_steps": self.time_steps or time_steps}

    def working_bytes(self, rows: int, columns: int) -> int:
        return 16 * rows * columns

    def stages(self) -> list[Stage]:
        arrays = {"templates": self.templates_, "template_labels": self._labels}
        settings = {}
        if self._hears_words and self.templates_.shape[2] >= _ENCODER_WIDTH:
            # An encoder's frames hold their context, so they fit only their own word, in any order.
            settings = {"rejection": _ENCODER_REJECTION, "filler": False}
        elif self._hears_words:
            settings = {"rejection": _SPECTRAL_REJECTION}
        if self.rejection is not None:
            settings["rejection"] = self.rejection
        return [Stage("templates", arrays | self._scaling, settings)]

    def predict(self, X: ArrayLike) -> Array:
        """The nearest class of each row. Only `analyse` rejects, since no class stands for none."""
        nearest = self.analyse(X).extra["class_distances"].argmin(axis=1)
        return np.asarray(self.classes_[nearest])

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        steps = self.time_steps or 1
        rng = np.random.default_rng(self.random_state)
        if X.shape[1] % steps:
            raise InputError(f"{steps} time steps need a multiple of {steps} columns.")
        removal = self.mean_removal if steps > 1 else 0.0
        frames = without_means(X, steps, removal)
        scale = frames.std(axis=(0, 1), dtype=np.float64).astype(np.float32)
        self._scaling = {
            "mean_removal": np.array(removal),
            "frame_mean": frames.mean(axis=(0, 1), dtype=np.float64).astype(np.float32),
            "frame_scale": np.where(scale > 0, scale, 1),
        }
        sequences = sequences_of(X, steps, self._scaling)
        with single_blas():
            parts = [self._averaged(sequences[y == label]) for label in range(len(self.classes_))]
        self.templates_ = np.concatenate(parts)
        self._labels = np.arange(len(parts), dtype=np.int32).repeat([*map(len, parts)])
        measured = sample_evenly(len(X), _ROWS_MEASURED)
        for epoch in range(self.epochs + 1):
            with single_blas():
                order = rng.permutation(len(X))[: _ROWS_PER_EPOCH if epoch else 0]
                for start in range(0, len(order), _BATCH):
                    rows = order[start : start + _BATCH]
                    rate = 1 - (epoch - 1) / self.epochs
                    self._refine(_noisy(sequences[rows], rng), y[rows], _RATE * rate)
                winners = distances(sequences[measured], self.templates_).argmin(axis=1)
            yield Snapshot(
                step=epoch,
                progress=(epoch + 1) / (self.epochs + 1),
                phase="GLVQ" if epoch else "average",
                next_phase="GLVQ" if epoch < self.epochs else "",
                metrics={"accuracy": float((self._labels[winners] == y[measured]).mean())},
                arrays=self.stages()[0].arrays,
            )

    def _averaged(self, sequences: Floats) -> Floats:
        """The templates of one class."""
        sequences = sequences[sample_evenly(len(sequences), _ROWS_AVERAGED)]
        count = min(self.prototypes_per_class, len(sequences))
        templates: Floats = sequences[np.linspace(0, len(sequences) - 1, count).astype(int)]
        for _ in range(_AVERAGING_ROUNDS):
            sums = np.zeros_like(templates)
            winners = distances(sequences, templates).argmin(axis=1)
            for sequence, winner in zip(sequences, winners, strict=True):
                sums[winner] += aligned_sums(sequence, templates[winner])
            templates = np.where(sums.any(axis=(1, 2), keepdims=True), unit_frames(sums), templates)
        return templates

    def _refine(self, sequences: Floats, y: Ints, rate: float) -> None:
        """Attract each word's nearest right template, and repel its nearest wrong one."""
        templates = self.templates_
        same_class = self._labels == y[:, None]
        template_distances = distances(sequences, templates)
        change = np.zeros_like(templates)
        rights, wrongs = (
            np.where(mask, template_distances, np.inf).argmin(axis=1)
            for mask in (same_class, ~same_class)
        )
        for sequence, row, right, wrong in zip(
            sequences, template_distances, rights, wrongs, strict=True
        ):
            mu = (row[right] - row[wrong]) / (row[right] + row[wrong] + 1e-9)
            slope = 1 / np.cosh(_STEEPNESS * mu / 2) ** 2
            if slope > 1e-3:
                change[right] += slope * aligned_sums(sequence, templates[right])
                change[wrong] -= slope * aligned_sums(sequence, templates[wrong])
        self.templates_ = unit_frames(templates + rate / len(y) * change)


def _noisy(sequences: Floats, rng: np.random.Generator) -> Floats:
    count, steps, d = sequences.shape
    if steps == 1:
        return sequences
    noise = rng.standard_normal((count, steps, d)) + rng.standard_normal((count, 1, d))
    return unit_frames(sequences + _NOISE / d**0.5 * noise)
