"""The mixture of experts as an estimator: map, clusters, experts, gate."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from phonotope.plugin import (
    Descent,
    Floats,
    GatedMixture,
    InputError,
    Ints,
    Method,
    Network,
    NoisyRows,
    ProbabilisticClassifier,
    Projection,
    Snapshot,
    Stage,
    Validation,
    VoiceVariation,
    WeightedRows,
    blockwise,
    cluster_units,
    default_epochs,
    default_noise,
    discriminant,
    nearest,
    random_gate,
    registry,
    require_memory,
    sample_evenly,
    training_metrics,
    unit_sums,
)
from phonotope_plugins.learners.moe import MoEParams, fine_tuning, gating
from phonotope_plugins.learners.moe.experts import Basis, Experts
from phonotope_plugins.learners.moe.ridge import Ridge

T = TypeVar("T")

MAX_CLASSES = 500
_ROWS_FOR_MAP = 300_000
_MAX_ROWS_PER_EXPERT = 150_000
_ROWS_FOR_GATE = 8000
_MIN_TRAINING_GATE = 0.02
"""An expert is trained on the rows for which its gate is at least this."""
_PRIOR_CORRECTION = 0.2
"""Least squares favours common classes, so this much of each log prior is taken out again."""
_COMMON_VARIATION, _EXPERT_VARIATION = 0.7, 0.9
"""The weights of two augmentations: speaker variation over all rows, and over the expert's rows."""
_PROGRESS_AFTER_MAP = 0.2
"""The fraction of the run that has passed when the map has its clusters."""


class MoE(MoEParams, ProbabilisticClassifier):
    """`prototypes_` are the (units, d) means of the map's units; `unit_clusters_` their experts."""

    experts_: Experts | None
    unit_clusters_: Ints
    n_iter_: int

    def stages(self) -> list[Stage]:
        if self.experts_ is None:
            return []
        mapped = {"map": self._map.prototypes_, "unit_clusters": self.unit_clusters_}
        arrays = {"prototypes": self.prototypes_, **mapped, **self.experts_.to_arrays()}
        return [Stage("experts", arrays, {"lattice": self._map.lattice_.to_json()})]

    def working_bytes(self, rows: int, columns: int) -> int:
        return 200 * rows + 4 * min(rows, _ROWS_FOR_MAP) * columns + 200 * self._centres(rows) ** 2

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        self._require_feasible(len(X))
        rng = np.random.default_rng(self.random_state)
        self.experts_, self.n_iter_ = None, 1
        self._last = Snapshot(step=0, progress=0, phase="directions", next_phase="map")
        voices = VoiceVariation(X, y, self.drift)
        weights, offsets = np.ones(len(X), np.float32), voices.offsets(rng)
        data = WeightedRows(X, y, len(self.classes_), np.arange(len(X)), weights, offsets)
        projection = yield from self._stoppable(discriminant(data, self.n_components))
        rows = sample_evenly(len(X), _ROWS_FOR_MAP)
        projected = blockwise(lambda some: projection(X[some]), rows, 4096)
        yield from self._train_map(X, rows, projected, rng)
        centres = self._cluster_map(len(X), rng)
        yield self._last
        if self.basis == "clusters":
            yield from self._train_shared_basis(data, projection, projected.shape[1], rng)
            return
        sample = projected[sample_evenly(len(projected), _ROWS_FOR_GATE)]
        gate = gating.border_gate(sample, centres, self.gate, rng)
        yield from self._train_separate_bases(data, voices, projection, gate, rng)
        if self.fine_tune:
            yield from self._fine_tune(data, rng)

    def _require_feasible(self, rows: int) -> None:
        classes = len(self.classes_)
        if classes > MAX_CLASSES:
            raise InputError(
                f"The mixture of experts takes {MAX_CLASSES} classes at most, and this data has "
                f"{classes:,}. Check the label, or use lvq."
            )
        # Each expert keeps a Gram matrix, and its outputs for the rows that train the gate.
        gram = (
            0 if self.basis == "clusters" else 8 * (min(rows, self._centres(rows)) + classes) ** 2
        )
        outputs = 16 * min(rows, _ROWS_FOR_GATE) * classes
        experts = max(self._expert_counts(rows))
        require_memory(experts * (gram + outputs), f"A mixture of {experts} experts")

    def _centres(self, rows: int) -> int:
        return self.n_centres or int(np.clip(700 * (rows / 20_000) ** 0.2, 700, 1400))

    def _expert_counts(self, rows: int) -> list[int]:
        """Those among which the Davies–Bouldin index chooses."""
        if self.originals is not None:  # Copies give each expert more rows, and need no new ones.
            rows = int(self.originals.max()) + 1
        fewest = int(np.clip(round(rows**0.5 / 9), 2, 16))
        return [self.n_experts] if self.n_experts else [*range(fewest, 3 * fewest // 2 + 2)]

    def _snapshot(self, phase: str, next_phase: str, progress: float, **fields: Any) -> Snapshot:
        """The next snapshot, which keeps the last one's map."""
        arrays = dict(self._last.arrays)
        if self.experts_ is not None:
            arrays |= self.experts_.gate_arrays()
            arrays["parameters"] = np.array(self.experts_.parameters)
        fields = {"metrics": {}, "arrays": arrays, "step": self._last.step + 1, **fields}
        self._last = replace(
            self._last, phase=phase, next_phase=next_phase, progress=progress, **fields
        )
        return self._last

    def _stoppable(self, work: Generator[None, None, T]) -> Generator[Snapshot, None, T]:
        """Repeats the last snapshot wherever `work` can pause, and returns its result."""
        while True:
            try:
                next(work)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            yield self._last

    def _train_map(
        self, X: Floats, rows: Ints, projected: Floats, rng: np.random.Generator
    ) -> Iterator[Snapshot]:
        side = int(np.clip(max(min(len(X) / 3, 400), len(X) / 10) ** 0.5, 2, 64))
        self._map = registry.find(Method, "som").load()(
            shape=self.shape or (side, side),
            lattice="rect",
            epochs=self.epochs,
            final_radius=0.3,
            random_state=int(rng.integers(2**31)),
        )
        some = sample_evenly(len(projected), 2000)
        for snapshot in self._map.steps(projected):
            if snapshot.step != self._last.step or self._last.prototypes is None:
                # Each unit is shown as its nearest row, since the projection has no inverse.
                shown = X[rows[some[nearest(self._map.prototypes_, projected[some]).units]]]
                self._last = Snapshot(
                    step=snapshot.step,
                    progress=0,
                    phase="map",
                    next_phase="map",
                    prototypes=shown,
                    lattice=snapshot.lattice,
                )
            yield replace(self._last, progress=0.8 * _PROGRESS_AFTER_MAP * snapshot.progress)
        units = nearest(projected, self._map.prototypes_).units
        sums, counts = unit_sums(X, units, len(shown), rows)
        self.prototypes_ = np.where(counts > 0, sums / counts.clip(1), shown).astype(np.float32)

    def _cluster_map(self, rows: int, rng: np.random.Generator) -> Floats:
        """Returns the clusters' centres, in the projected space."""
        units = self._map.prototypes_
        if self.n_experts is not None and self.n_experts >= max(2, len(units)):
            raise InputError(
                f"{self.n_experts} experts need a map of more than {len(units)} units."
            )
        counts = [min(each, max(1, len(units) - 1)) for each in self._expert_counts(rows)]
        arrays = cluster_units(units, counts, rng)
        self.unit_clusters_, centres = arrays["unit_clusters"], arrays.pop("cluster_centres")
        self._snapshot(
            "clusters", "experts", _PROGRESS_AFTER_MAP, prototypes=self.prototypes_, arrays=arrays
        )
        return centres

    def _train_separate_bases(
        self,
        data: WeightedRows,
        voices: VoiceVariation,
        projection: Projection,
        gate: Network,
        rng: np.random.Generator,
    ) -> Iterator[Snapshot]:
        """Fits each expert by ridge regression, then the gate.

        Some blocks of rows stay out of the experts until they have calibrated the softmax and
        given the gate the experts' likelihoods on rows that those have not seen.
        """
        X, y, count = data.X, data.y, gate.arrays[-1].shape[2]
        end = 0.4 if self.fine_tune else 1.0
        gates = blockwise(lambda rows: gate.probabilities(projection(rows))[0], X, 4096)
        originals = data.rows if self.originals is None else self.originals
        block = originals // max(1, min(200, int(originals.max() + 1) // 100))
        held = block % max(8, len(X) // _ROWS_FOR_GATE) == 1
        held[0] |= not held.any()
        candidates = self.prototypes_
        if self.basis == "rows":
            candidates = X[rng.integers(len(X), size=len(candidates))]
        logits = gate.forward(projection(candidates))[-1][0]
        ranked = np.argsort(logits.max(axis=1, keepdims=True) - logits, axis=0, kind="stable")
        bases, ridges, held_parts = [], [], []
        for expert in range(count):
            rows = np.flatnonzero(
                gates[:, expert] >= min(_MIN_TRAINING_GATE, gates[:, expert].max())
            )
            rows = rows[sample_evenly(len(rows), _MAX_ROWS_PER_EXPERT)]
            offsets = _COMMON_VARIATION * data.offsets
            offsets = offsets + _EXPERT_VARIATION * voices.offsets(rng, gates[:, expert])
            expert_rows = replace(data, rows=rows, weights=gates[rows, expert], offsets=offsets)
            expert_projection = yield from self._stoppable(
                discriminant(expert_rows, self.n_components)
            )
            centres = candidates[ranked[: self._centres(len(X)), expert]]
            bases.append(
                Basis.around(expert_projection, centres, expert_rows.sample(256), self.width)
            )
            ridges.append(Ridge(bases[-1], expert_rows, self.alpha))
            yield from self._stoppable(
                ridges[-1].add(expert_rows.subset(np.flatnonzero(~held[rows])))
            )
            held_parts.append(expert_rows.subset(np.flatnonzero(held[rows])))
            progress = (
                _PROGRESS_AFTER_MAP + (0.9 * end - _PROGRESS_AFTER_MAP) * (expert + 1) / count
            )
            yield self._snapshot("experts", "experts" if expert + 1 < count else "gate", progress)

        def assembled(scale: float, shift: Floats | float) -> Experts:
            weights, biases = map(np.array, zip(*(each.solve() for each in ridges), strict=True))
            arrays = [scale * weights, (scale * biases + shift)[:, None]]
            outputs = Network([np.ascontiguousarray(each, np.float32) for each in arrays])
            return Experts(projection, bases, GatedMixture(gate, outputs))

        draft = assembled(1, 0)
        outputs = np.array([blockwise(partial(draft.logits, k), X[held]) for k in range(count)])
        scale = gating.best_logit_scale(gates[held], outputs, y[held])
        for ridge, part in zip(ridges, held_parts, strict=True):
            yield from self._stoppable(ridge.add(part))
        self.experts_ = assembled(scale, -_PRIOR_CORRECTION * np.log(np.bincount(y)))
        if self.gate != "untrained":
            likelihoods = gating.likelihoods(scale * outputs, y[held])
            for loss in gating.train_gate(gate, projection(X[held]), likelihoods):
                metrics = {"gate_training_loss": loss}
                yield self._snapshot("gate", "gate", 0.95 * end, metrics=metrics)
        metrics = training_metrics(self.experts_.posteriors, X, y)
        yield self._snapshot("gate", "epoch" if self.fine_tune else "", end, metrics=metrics)

    def _fine_tune(self, data: WeightedRows, rng: np.random.Generator) -> Iterator[Snapshot]:
        assert self.experts_ is not None
        experts, X = self.experts_, data.X
        noise = default_noise(*X.shape) if self.noise is None else self.noise
        noisy = NoisyRows(X, data.offsets, noise, rng)
        min_gate = min(_MIN_TRAINING_GATE, 0.5 / len(experts.bases))
        arrays = fine_tuning.trainable(experts)
        # Each array moves in proportion to its own size; an untrained gate stays as it is.
        scales = [float(np.sqrt(np.square(each).sum() / max(1, each.size))) for each in arrays]
        if self.gate == "untrained":
            layers = len(experts.mixture.gate.arrays)
            scales[:layers], scales[layers + 2] = [0.0] * layers, 0.0
        yield from self._descend(
            Descent(
                MoEParams(learning_rate=self.learning_rate, weight_decay=0),
                arrays,
                lambda rows: fine_tuning.gradient(experts, noisy(rows), data.y[rows], min_gate)[1],
                partial(training_metrics, experts.posteriors, X, data.y),
                data.y,
                rng,
                self.fine_tune,
                scales,
            )
        )

    def _train_shared_basis(
        self, data: WeightedRows, projection: Projection, inputs: int, rng: np.random.Generator
    ) -> Iterator[Snapshot]:
        """The paper's model: all experts share the cluster means as their centres."""
        X, y, count = data.X, data.y, int(self.unit_clusters_.max()) + 1
        sums, sizes = unit_sums(self.prototypes_, self.unit_clusters_, count)
        basis = Basis.around(projection, (sums / sizes.clip(1)).astype(np.float32), X, self.width)
        gate = random_gate(self.gate, inputs, count, rng)
        mixture = GatedMixture(gate, Network.random(count, [count, data.classes], rng))
        # Where the basis functions are all zero, only their biases can tell the experts apart.
        mixture.experts.arrays[1] += rng.normal(0, 1, (count, 1, data.classes))
        self.experts_ = Experts(projection, [basis], mixture)
        fixed = len(gate.arrays) if self.gate == "untrained" else 0

        def gradient(rows: Ints) -> list[Floats]:
            return mixture.gradient(projection(X[rows]), basis(X[rows]), y[rows])[1][fixed:]

        measure = partial(training_metrics, self.experts_.posteriors, X, y)
        epochs, arrays = self.max_iter or default_epochs(len(X)), mixture.arrays[fixed:]
        yield from self._descend(Descent(self, arrays, gradient, measure, y, rng, epochs))

    def _descend(self, descent: Descent) -> Iterator[Snapshot]:
        first_step, remaining = self._last.step, 1 - self._last.progress
        for self.n_iter_, fraction, metrics in descent:
            yield self._snapshot(
                "epoch",
                "epoch" if fraction < 1 else "",
                1 - remaining * (1 - fraction),
                metrics=metrics,
                step=first_step + self.n_iter_,
                epoch=self.n_iter_,
                epochs=descent.epochs,
            )
