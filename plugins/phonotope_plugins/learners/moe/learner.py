"""The mixture of experts as an estimator: map, clusters, experts, gate."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from phonotope.algorithms.cluster_count import cluster_units
from phonotope.algorithms.descent import Descent, check
from phonotope.algorithms.drift import drifts
from phonotope.algorithms.network import Mixture, Network, drawn_gate
from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.errors import InputError
from phonotope.kernels.search import nearest
from phonotope.kernels.sums import unit_sums
from phonotope.plugin.learner import ProbabilisticClassifier, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope_plugins.learners.mlp.stage import blockwise
from phonotope_plugins.learners.moe import MoEParams, gating
from phonotope_plugins.learners.moe.experts import Basis, Experts, View
from phonotope_plugins.learners.moe.fitting import Ridge, Share, discriminant
from phonotope_plugins.learners.som.learner import SOM

T = TypeVar("T")

_ROWS_FOR_MAP = 300_000
_MAX_ROWS_PER_EXPERT = 150_000
_MAX_ROWS_FOR_GATE = 8000
_MIN_SHARE, _EVENING = 0.02, 0.2
_MAPPED = 0.2
"""The share of the run that is past when the map has its clusters."""


class MoE(MoEParams, ProbabilisticClassifier):
    """`prototypes_` are the means of the map's units, and `unit_clusters_` their experts."""

    experts_: Experts | None
    unit_clusters_: Ints
    n_iter_: int

    def stages(self) -> list[Stage]:
        if self.experts_ is None:
            return []
        mapped = {"map": self._map.prototypes_, "unit_clusters": self.unit_clusters_}
        arrays = {"prototypes": self.prototypes_, **mapped, **self.experts_.named()}
        return [Stage("experts", arrays, {"lattice": self._map.lattice_.to_json()})]

    def working_bytes(self, rows: int, columns: int) -> int:
        return 200 * rows + 4 * min(rows, _ROWS_FOR_MAP) * columns + 200 * self._centres(rows) ** 2

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        rng = np.random.default_rng(self.random_state)
        self.experts_, self.n_iter_ = None, 1
        self._last = Snapshot(step=0, progress=0, phase="directions", next_phase="map")
        ones, offsets = np.ones(len(X), np.float32), drifts(X, y, self.drift, rng)
        every = Share(X, y, len(self.classes_), np.arange(len(X)), ones, offsets)
        view = yield from self._quietly(discriminant(every, self.n_components))
        rows = spread_rows(len(X), _ROWS_FOR_MAP)
        seen = blockwise(lambda some: view(X[some]), rows, 4096)
        yield from self._organise(X, rows, seen, rng)
        centres = self._cluster(len(X), rng)
        yield self._last
        if self.basis == "clusters":
            yield from self._descend(every, view, seen, rng)
        else:
            gate = gating.border_gate(seen[spread_rows(len(seen), 8000)], centres, self.gate, rng)
            yield from self._regress(every, view, gate, rng)

    def _show(self, phase: str, then: str, progress: float, **more: Any) -> Snapshot:
        arrays = dict(self._last.arrays)
        if self.experts_ is not None:
            arrays["parameters"] = np.array(self.experts_.parameters)
        shown = {"metrics": {}, "arrays": arrays, "step": self._last.step + 1, **more}
        self._last = replace(self._last, phase=phase, next_phase=then, progress=progress, **shown)
        return self._last

    def _quietly(self, work: Generator[None, None, T]) -> Generator[Snapshot, None, T]:
        """Repeats the last snapshot wherever `work` can pause."""
        while True:
            try:
                next(work)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            yield self._last

    def _organise(
        self, X: Floats, rows: Ints, seen: Floats, rng: np.random.Generator
    ) -> Iterator[Snapshot]:
        side = int(np.clip(max(min(len(X) / 3, 400), len(X) / 10) ** 0.5, 2, 64))
        self._map = SOM(
            shape=self.shape or (side, side),
            lattice="rect",
            epochs=self.epochs,
            final_radius=0.3,
            random_state=int(rng.integers(2**31)),
        )
        some = spread_rows(len(seen), 2000)
        for snapshot in self._map.steps(seen):
            if snapshot.step != self._last.step or self._last.prototypes is None:
                # Each unit is shown as its nearest row, since a view cannot be undone.
                shown = X[rows[some[nearest(self._map.prototypes_, seen[some]).units]]]
                self._last = replace(snapshot, prototypes=shown, phase="map", metrics={})
            yield replace(self._last, progress=0.8 * _MAPPED * snapshot.progress, next_phase="map")
        units = nearest(seen, self._map.prototypes_).units
        sums, counts = unit_sums(X, units, len(shown), rows)
        self.prototypes_ = np.where(counts > 0, sums / counts.clip(1), shown).astype(np.float32)

    def _cluster(self, rows: int, rng: np.random.Generator) -> Floats:
        units, fewest = self._map.prototypes_, int(np.clip(round(rows**0.5 / 12), 2, 16))
        if self.n_experts is not None and self.n_experts >= max(2, len(units)):
            raise InputError(
                f"{self.n_experts} experts need a map of more than {len(units)} units."
            )
        tried = [self.n_experts] if self.n_experts else range(fewest, 3 * fewest // 2 + 2)
        found = cluster_units(units, [min(each, max(1, len(units) - 1)) for each in tried], rng)
        self.unit_clusters_, centres = found["unit_clusters"], found.pop("cluster_centres")
        self._show("clusters", "experts", _MAPPED, prototypes=self.prototypes_, arrays=found)
        return centres

    def _centres(self, rows: int) -> int:
        return self.n_centres or int(np.clip(700 * (rows / 20_000) ** 0.2, 700, 1400))

    def _regress(
        self, every: Share, view: View, gate: Network, rng: np.random.Generator
    ) -> Iterator[Snapshot]:
        """Stretches of rows stay out of the experts until they have set sharpness and gate."""
        X, y, count = every.X, every.y, gate.arrays[-1].shape[2]
        gates = blockwise(lambda rows: gate.shares(view(rows))[0], X, 4096)
        stretch = every.rows // max(1, min(200, len(X) // 100))
        held = stretch % max(8, len(X) // _MAX_ROWS_FOR_GATE) == 1
        held[0] |= not held.any()
        candidates = self.prototypes_
        if self.basis == "rows":
            candidates = X[rng.integers(len(X), size=len(candidates))]
        claims = gate.layers(view(candidates))[-1][0]
        owned = np.argsort(claims.max(axis=1, keepdims=True) - claims, axis=0, kind="stable")
        bases, ridges, kept_back = [], [], []
        for expert in range(count):
            own = np.flatnonzero(gates[:, expert] >= min(_MIN_SHARE, gates[:, expert].max()))
            own = own[spread_rows(len(own), _MAX_ROWS_PER_EXPERT)]
            share = replace(every, rows=own, weights=gates[own, expert])
            own_view = yield from self._quietly(discriminant(share, self.n_components))
            centres = candidates[owned[: self._centres(len(X)), expert]]
            bases.append(Basis.around(own_view, centres, share.sample(256), self.width))
            ridges.append(Ridge(bases[-1], share, self.alpha))
            yield from self._quietly(ridges[-1].add(share.part(np.flatnonzero(~held[own]))))
            kept_back.append(share.part(np.flatnonzero(held[own])))
            done = _MAPPED + (0.9 - _MAPPED) * (expert + 1) / count
            yield self._show("experts", "experts" if expert + 1 < count else "gate", done)

        def assembled(sharpness: float) -> Experts:
            weights, biases = zip(*(ridge.solve() for ridge in ridges), strict=True)
            # Least squares favours common classes; the softmax takes some of that back.
            evened = sharpness * np.array(biases) - _EVENING * np.log(np.bincount(y)) * (
                sharpness > 1
            )
            arrays = [sharpness * np.array(weights), evened[:, None]]
            return Experts(view, bases, Mixture(gate, Network([a.astype("f4") for a in arrays])))

        draft = assembled(1)
        scores = np.array([blockwise(partial(draft.scores, k), X[held]) for k in range(count)])
        sharpness = gating.best_sharpness(gates[held], scores, y[held])
        for ridge, share in zip(ridges, kept_back, strict=True):
            yield from self._quietly(ridge.add(share))
        self.experts_ = assembled(sharpness)
        if self.gate != "untrained":
            likelihoods = gating.true_shares(sharpness * scores, y[held])
            for loss in gating.train_gate(gate, view(X[held]), likelihoods):
                yield self._show("gate", "gate", 0.95, metrics={"validation_loss": loss})
        yield self._show("gate", "", 1, metrics=check(self.experts_.posteriors, X, y))

    def _descend(
        self, every: Share, view: View, seen: Floats, rng: np.random.Generator
    ) -> Iterator[Snapshot]:
        X, y, count = every.X, every.y, int(self.unit_clusters_.max()) + 1
        sums, sizes = unit_sums(self.prototypes_, self.unit_clusters_, count)
        means = (sums / sizes.clip(1)).astype(np.float32)
        basis = Basis.around(view, means, X, self.width)
        gate = drawn_gate(self.gate, seen.shape[1], count, rng)
        mixture = Mixture(gate, Network.drawn(count, [count, every.classes], rng))
        # Where the basis functions are dead, only their biases can tell the experts apart.
        mixture.experts.arrays[1] += rng.normal(0, 1, (count, 1, every.classes))
        self.experts_ = Experts(view, [basis], mixture)
        fixed = len(gate.arrays) if self.gate == "untrained" else 0

        def gradient(rows: Ints) -> list[Floats]:
            return mixture.gradient(view(X[rows]), basis(X[rows]), y[rows])[1][fixed:]

        measure, first = partial(check, self.experts_.posteriors, X, y), self._last.step
        descent = Descent(self, mixture.arrays[fixed:], gradient, measure, len(X), rng)
        for self.n_iter_, done, found in descent:
            progress, step = 1 - (1 - _MAPPED) * (1 - done), first + self.n_iter_
            yield self._show("epoch", "epoch" * (done < 1), progress, metrics=found, step=step)
