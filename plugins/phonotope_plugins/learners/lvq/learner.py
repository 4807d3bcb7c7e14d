"""LVQ as an estimator: start, balance, OLVQ1, fine-tuning, and the best validated codebook."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phonotope.algorithms.starts import given_start
from phonotope.arrays import Array, Floats, Ints
from phonotope.errors import InputError
from phonotope.model import stages
from phonotope.plugin.learner import Classifier, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope_plugins.learners.lvq import LVQParams, Rule
from phonotope_plugins.learners.lvq.rules import Options, Schedule, Tuner
from phonotope_plugins.learners.lvq.samples import Checks, Samples, set_aside
from phonotope_plugins.learners.lvq.start import Candidates, labels_for

# Each rule's first rate, and its samples per prototype. LVQ2 and LVQ2.1 drift if left to run.
_USUAL: dict[Rule, tuple[float, int]] = {
    "lvq1": (0.03, 200),
    "olvq1": (0.3, 200),
    "lvq2": (0.03, 100),
    "lvq2.1": (0.03, 100),
    "lvq3": (0.03, 200),
    "glvq": (0.1, 200),
}
_DENSITY = 0.75
_MAX_AUTOMATIC = 1024
_WARM_UP = 40
_CHECKS, _WARM_UP_CHECKS = 40, 8
_SAMPLES_PER_UNVALIDATED_CHECK = 10_000
_WORK_BETWEEN_YIELDS = 1e9
_MAX_VALUES_TAKEN = 1 << 19
_VALIDATED = "validation_accuracy"


class LVQ(LVQParams, Classifier):
    """`prototype_labels_` holds each prototype's class, and `kept_step_` the codebook's age."""

    skips_missing: ClassVar[bool] = True

    kept_step_: int
    _labels: Ints

    @property
    def prototype_labels_(self) -> Array:
        labels: Array = self.classes_[self._labels]
        return labels

    def stages(self) -> list[Stage]:
        return [stages.codebook(self.prototypes_, labels=self._labels)]

    def working_bytes(self, rows: int, columns: int) -> int:
        return 64 * rows + 64 * columns * (self.n_prototypes or _MAX_AUTOMATIC)

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        rng = np.random.default_rng(self.random_state)
        rows: Ints = np.arange(len(X))
        if validation is None and self.early_stopping:
            rows, validation = set_aside(X, y, rng)
        check = Checks(X, y, rows, validation)
        stops = self.early_stopping and validation is not None
        best: Snapshot | None = None
        misses = 0
        for snapshot in self._snapshots(X, y, rows, check, validation is not None, rng):
            score = snapshot.metrics.get(_VALIDATED)
            if stops and score is not None:
                # Of equals the later is kept: it has learned from more samples.
                if best is None or score >= best.metrics[_VALIDATED]:
                    best, misses = snapshot, 0
                elif snapshot.phase == self.rule.upper():
                    misses += 1
            ended = misses >= self.patience or not snapshot.next_phase
            yield self._keep(
                replace(snapshot, next_phase="keep best") if ended and stops else snapshot
            )
            if ended:
                break
        if best is not None:
            kept = {
                "prototype_labels": best.arrays["prototype_labels"],
                "kept_step": np.array(best.step),
            }
            last = replace(self._keep(best), progress=1, phase="keep best", next_phase="")
            yield replace(last, step=snapshot.step, arrays=kept)

    def _keep(self, snapshot: Snapshot) -> Snapshot:
        assert snapshot.prototypes is not None
        self.prototypes_, self._labels = snapshot.prototypes, snapshot.arrays["prototype_labels"]
        self.kept_step_ = snapshot.step
        return snapshot

    def _snapshots(
        self,
        X: Floats,
        y: Ints,
        rows: Ints,
        check: Checks,
        validated: bool,
        rng: np.random.Generator,
    ) -> Iterator[Snapshot]:
        starts = self._starts(X, y, rows, rng)
        prototypes, labels = starts[-1][1]
        plan = self._plan(len(prototypes), len(rows))
        names = [name for name, _ in starts] + [each.rule.upper() for each, _ in plan] + [""]
        found = check(prototypes, labels)
        best = found.get(_VALIDATED, found["accuracy"]), prototypes
        for place, (name, book) in enumerate(starts):
            yield Snapshot(
                step=0,
                progress=0 if names[place + 1] else 1,
                phase=name,
                next_phase=names[place + 1],
                prototypes=book[0],
                metrics=found if place == len(starts) - 1 else {},
                arrays={"prototype_labels": book[1]},
            )
        samples = Samples(X, y, rows, rng if self.shuffle else None)
        edge = (1 - self.window) / (1 + self.window)
        options = Options(edge, self.epsilon, self.steepness, self.runner_up_only)
        past, total = 0, sum(each.steps for each, _ in plan)
        for place, (schedule, checks) in enumerate(plan, len(starts)):
            if not validated:
                checks = min(checks, 4 + schedule.steps // _SAMPLES_PER_UNVALIDATED_CHECK)
            # Where most winners are wrong OLVQ1 diverges, so the next phase starts from its best.
            tuner = Tuner(best[1], labels, schedule, options)
            for due, shown in self._tune(tuner, samples, checks, *prototypes.shape):
                prototypes = tuner.prototypes()
                found = check(prototypes, labels) if due else {}
                if found and (score := found.get(_VALIDATED, found["accuracy"])) >= best[0]:
                    best = score, prototypes
                yield Snapshot(
                    step=past + tuner.done,
                    progress=(past + tuner.done) / total,
                    phase=names[place],
                    next_phase=names[place + (tuner.done == schedule.steps)],
                    prototypes=prototypes,
                    metrics=found,
                    arrays={"prototype_labels": labels, **shown},
                )
            past += schedule.steps

    def _tune(
        self, tuner: Tuner, samples: Samples, checks: int, units: int, columns: int
    ) -> Iterator[tuple[bool, dict[str, Array]]]:
        """Yields whether a check is due, and what a single sample did."""
        most = max(1, min(int(_WORK_BETWEEN_YIELDS / units), _MAX_VALUES_TAKEN) // columns)
        every = self.report_every or tuner.schedule.steps
        for turn in range(1, checks + 1):
            due = turn * tuner.schedule.steps // checks
            while tuner.done < due:
                taken = samples.take(min(most, due - tuner.done, every - tuner.done % every))
                shown = {}
                if self.report_every == 1:
                    shown = tuner.show(*taken)
                else:
                    tuner.learn(*taken)
                yield tuner.done == due, shown

    def _plan(self, units: int, rows: int) -> list[tuple[Schedule, int]]:
        """The phases, each with its number of checks."""
        usual = _WARM_UP if isinstance(self.init, str) else 0
        warm_up = units * (usual if self.warm_up is None else self.warm_up)
        rate, per_prototype = _USUAL[self.rule]
        steps = max(per_prototype * units, min(2 * rows, 4 * per_prototype * units))
        tuning = Schedule(
            self.rule,
            int(steps if self.n_steps is None else self.n_steps),
            float(rate if self.learning_rate is None else self.learning_rate),
        )
        plan = [
            (Schedule("olvq1", int(warm_up), _USUAL["olvq1"][0]), _WARM_UP_CHECKS),
            (tuning, _CHECKS),
        ]
        return [each for each in plan if each[0].steps]

    def _starts(
        self, X: Floats, y: Ints, rows: Ints, rng: np.random.Generator
    ) -> list[tuple[str, tuple[Floats, Ints]]]:
        if not isinstance(self.init, str):
            prototypes = given_start(self.init, X.shape[1])
            if self.init_labels is None:
                return [("start", (prototypes, labels_for(prototypes, X, y, rows)))]
            return [("start", (prototypes, self._given_labels(len(prototypes))))]
        classes = len(self.classes_)
        usual = min(_MAX_AUTOMATIC, round(_DENSITY * (len(rows) * classes) ** 0.5))
        count = self.n_prototypes or max(classes, usual)
        if count < classes:
            raise InputError(f"{classes:,} classes need as many prototypes, not {count:,}.")
        neighbours = self.n_neighbors if self.init == "knn" else None
        candidates = Candidates(X, y, rows, count, neighbours, rng)
        starts = [("start", candidates.codebook())]
        if self.balance:
            candidates.balance()
            starts.append(("balance", candidates.codebook()))
        return starts

    def _given_labels(self, count: int) -> Ints:
        given = np.asarray(self.init_labels)
        if given.shape != (count,):
            raise InputError(f"init_labels must hold one class for each of {count:,} prototypes.")
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        for label in given.tolist():
            if label not in places:
                raise InputError(f"init_labels has the class {label!r}, which no training row has.")
        return np.array([places[label] for label in given.tolist()], dtype=np.int32)
