"""LVQ as an estimator: the start, any warm-up, the chosen rule, and early stopping."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    CODEBOOK_ARRAYS,
    Array,
    Classifier,
    Floats,
    InputError,
    Ints,
    KeptStep,
    Snapshot,
    Stage,
    Validation,
    class_distances,
    class_margins,
    margin_probabilities,
    stages,
)
from phonotope_plugins.learners.lvq import LVQParams
from phonotope_plugins.learners.lvq.samples import VALIDATION_ACCURACY, Accuracy, set_aside
from phonotope_plugins.learners.lvq.start import MAX_AUTOMATIC, starting_codebooks
from phonotope_plugins.learners.lvq.training import WARM_UP_PHASE, Training


class LVQ(LVQParams, Classifier):
    """Classifies a row as its nearest prototype.

    After fitting, `prototypes_` is (units, d), `prototype_labels_` holds their classes, and
    `kept_step_` is the number of samples behind that codebook. A learned metric adds the (d,)
    `relevances_`, which sum to 1, and a matrix the (rank, d) `omega_` of the distance ‖Ω(x − w)‖.
    """

    kept_step_: int
    _codebook: dict[str, Array]

    @property
    def skips_missing(self) -> bool:  # type: ignore[override]
        return not self._learns_metric

    @property
    def _learns_metric(self) -> bool:
        return self.metric in ("relevance", "matrix") or (self.metric is None and bool(self.rank))

    @property
    def _stops_early(self) -> bool:
        if self.early_stopping is None:
            return not self._learns_metric
        return self.early_stopping

    @property
    def prototype_labels_(self) -> Array:
        labels: Array = self.classes_[self._codebook["labels"]]
        return labels

    def automatic_params(self, *, speech: bool, time_steps: int) -> Mapping[str, Any]:
        # Single samples can be shown, and a warm-up run, only under the Euclidean distance.
        online = self.rule != "glvq" or self.report_every == 1 or self.warm_up
        metric = self.metric or ("matrix" if self.rank or (speech and not online) else "euclidean")
        if self.early_stopping is None:
            stops = metric == "euclidean"
        else:
            stops = self.early_stopping
        params: dict[str, Any] = {"metric": metric, "early_stopping": stops}
        if metric == "euclidean":
            params["speed_copies"] = self.speed_copies or 0
        return params

    def stages(self) -> list[Stage]:
        if "relevances" in self._codebook:
            stage = Stage("metric-codebook", self._codebook)
        else:
            stage = stages.codebook(self.prototypes_, labels=self._codebook["labels"])
        # With the steepness, a saved model gives the same probabilities as the learner.
        return [replace(stage, settings={**stage.settings, "steepness": float(self.steepness)})]

    def working_bytes(self, rows: int, columns: int) -> int:
        matrices = 0
        if self._learns_metric:
            matrices = 64 * min(columns, 3000) ** 2
        return 64 * rows + 64 * columns * (self.n_prototypes or MAX_AUTOMATIC) + matrices

    def decision_function(self, X: ArrayLike) -> Floats:
        """(n, classes) margins from -1 to 1, of which only the predicted class's is positive.

        A class's margin is (d⁻ − d⁺)/(d⁻ + d⁺), from the squared distances to its nearest
        prototype and to the nearest of any other class. With two classes, the result is the (n,)
        margin of the second.
        """
        margins = self._margins(X)
        if margins.shape[1] == 2:
            return margins[:, 1]
        return margins

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n, classes): a softmax of the margins, which for two classes is GLVQ's own sigmoid.

        They rank the classes and the rows by confidence, but are not calibrated.
        """
        return margin_probabilities(self._margins(X), self.steepness)

    def _margins(self, X: ArrayLike) -> Floats:
        _, rows = self._fitted_for(X)
        return class_margins(class_distances(rows, self._codebook, len(self.classes_)))

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        self._check_combination()
        rng = np.random.default_rng(self.random_state)
        rows: Ints = np.arange(len(X))
        if validation is None and self._stops_early:
            rows, validation = set_aside(X, y, rng)
        starts = starting_codebooks(self, X, y, rows, self.classes_, self._learns_metric, rng)
        training = Training(self, X, y, rows, Accuracy(X, y, rows, validation), rng)
        if self._learns_metric:
            snapshots = training.with_metric(starts["start"], self.watched)
        else:
            snapshots = training.online(starts)
        if self._stops_early and validation is not None:
            return self._with_early_stopping(snapshots)
        return map(self._adopt, snapshots)

    def _check_combination(self) -> None:
        if self._learns_metric and self.rule != "glvq":
            raise InputError(f"A metric is learned only by rule=glvq, not by rule={self.rule}.")
        if self._learns_metric and self.warm_up:
            raise InputError("The OLVQ1 warm-up needs metric=euclidean.")
        if self.rank and self.metric in ("euclidean", "relevance"):
            raise InputError(f"A rank needs metric=matrix, not metric={self.metric}.")

    def _with_early_stopping(self, snapshots: Iterator[Snapshot]) -> Iterator[Snapshot]:
        """Stops when patience runs out, and ends with the codebook that validated best."""
        best: Snapshot | None = None
        misses = 0
        for snapshot in snapshots:
            score = snapshot.metrics.get(VALIDATION_ACCURACY)
            if score is not None:
                # Of equal scores the later is kept, since it has learned from more samples.
                if best is None or score >= best.metrics[VALIDATION_ACCURACY]:
                    best, misses = snapshot, 0
                elif snapshot.phase != WARM_UP_PHASE:
                    misses += 1
            if misses >= self.patience or not snapshot.next_phase:
                yield self._adopt(replace(snapshot, next_phase="keep best"))
                break
            yield self._adopt(snapshot)
        assert best is not None
        self._adopt(best)
        kept = {k: v for k, v in best.arrays.items() if k in ("prototype_labels", *CODEBOOK_ARRAYS)}
        last = replace(best, step=snapshot.step, progress=1, phase="keep best", next_phase="")
        yield replace(last, arrays=kept).with_parts(KeptStep(best.step))

    def _adopt(self, snapshot: Snapshot) -> Snapshot:
        """Make the snapshot's codebook the fitted model."""
        assert snapshot.prototypes is not None
        self.prototypes_ = snapshot.prototypes
        self.kept_step_ = snapshot.step
        labels = snapshot.arrays["prototype_labels"]
        self._codebook = {"prototypes": self.prototypes_, "labels": labels}
        for name in ("relevances", "omega"):
            vars(self).pop(f"{name}_", None)
            if name in snapshot.arrays:
                self._codebook[name] = vars(self)[f"{name}_"] = snapshot.arrays[name]
        return snapshot
