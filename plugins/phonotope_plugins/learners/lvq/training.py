"""The two training loops: sample by sample, and in mini-batches with a learned metric."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonotope.plugin import (
    Array,
    Floats,
    Ints,
    NoisyRows,
    Snapshot,
    VoiceVariation,
    WeightedRows,
    default_epochs,
    default_noise,
    discriminant,
    finished,
    single_blas,
)
from phonotope_plugins.learners.lvq import LVQParams, Rule
from phonotope_plugins.learners.lvq.explanation import explained_step
from phonotope_plugins.learners.lvq.metric import MetricTrainer
from phonotope_plugins.learners.lvq.rules import OnlineTrainer, Options, Schedule
from phonotope_plugins.learners.lvq.samples import VALIDATION_ACCURACY, Accuracy, SampleOrder
from phonotope_plugins.learners.lvq.start import LabelledCodebook

WARM_UP_PHASE = "OLVQ1 warm-up"
# Each rule's first rate, and its samples per prototype. LVQ2 and LVQ2.1 diverge if left to run.
_DEFAULTS: dict[Rule, tuple[float, int]] = {
    "lvq1": (0.03, 240),
    "olvq1": (0.3, 200),
    "lvq2": (0.03, 100),
    "lvq2.1": (0.03, 100),
    "lvq3": (0.03, 200),
    "glvq": (0.1, 200),
}
_WARM_UP_PER_PROTOTYPE = 40
_CHECKS = 40
_WARM_UP_CHECKS = 8
_UNVALIDATED_METRIC_CHECKS = 20
_SAMPLES_PER_UNVALIDATED_CHECK = 10_000
_WORK_BETWEEN_YIELDS = 1e9
_MAX_VALUES_TAKEN = 1 << 19
_MAX_METRIC_EPOCHS = 40
_METRIC_RATE = 0.02
_BATCH = 256
_DEFAULT_RANK = 50


@dataclass(frozen=True, eq=False)
class Training:
    params: LVQParams
    X: Floats
    y: Ints
    rows: Ints
    """The rows of `X` to train on."""
    accuracy: Accuracy
    rng: np.random.Generator

    def _order(self) -> SampleOrder:
        return SampleOrder(self.rows, self.rng if self.params.shuffle else None)

    def online(self, starts: dict[str, LabelledCodebook]) -> Iterator[Snapshot]:
        """Snapshots of the `starts`, of any warm-up, and of the chosen rule."""
        params = self.params
        (prototypes, labels) = [*starts.values()][-1]
        plan = self._plan(len(prototypes))
        phases = [*starts, *plan, ""]
        measured = self.accuracy(prototypes, labels)
        best = measured.get(VALIDATION_ACCURACY, measured["accuracy"]), prototypes
        for index, (phase, start) in enumerate(starts.items()):
            yield Snapshot(
                step=0,
                progress=0 if phases[index + 1] else 1,
                phase=phase,
                next_phase=phases[index + 1],
                prototypes=start.prototypes,
                metrics=measured if index == len(starts) - 1 else {},
                arrays={"prototype_labels": start.labels},
            )
        threshold = (1 - params.window) / (1 + params.window)
        options = Options(threshold, params.epsilon, params.steepness, params.runner_up_only)
        order = self._order()
        past = 0
        total = sum(phase.steps for phase in plan.values())
        for index, (phase, schedule) in enumerate(plan.items(), len(starts)):
            # Where most winners are wrong OLVQ1 diverges, so the next phase starts from its best.
            trainer = OnlineTrainer(best[1], labels, schedule, options)
            for check_due, shown, step in self._advance(trainer, order, phase == WARM_UP_PHASE):
                prototypes = trainer.prototypes()
                measured = self.accuracy(prototypes, labels) if check_due else {}
                score = measured.get(VALIDATION_ACCURACY, measured.get("accuracy", -1))
                if score >= best[0]:
                    best = score, prototypes
                finished = trainer.done == schedule.steps
                if shown or finished:
                    yield Snapshot(
                        step=past + trainer.done,
                        progress=(past + trainer.done) / total,
                        phase=phase,
                        next_phase=phases[index + 1] if finished else phase,
                        prototypes=prototypes,
                        metrics=measured,
                        arrays={"prototype_labels": labels, **step},
                    )
            past += schedule.steps

    def _plan(self, units: int) -> dict[str, Schedule]:
        """The schedule of each phase."""
        params = self.params
        warms_up = isinstance(params.init, str) and params.rule not in ("lvq1", "olvq1")
        warm_up = params.warm_up
        if warm_up is None:
            warm_up = _WARM_UP_PER_PROTOTYPE if warms_up else 0
        rate, per_prototype = _DEFAULTS[params.rule]
        steps = max(per_prototype * units, min(2 * len(self.rows), 4 * per_prototype * units))
        plan = {
            WARM_UP_PHASE: Schedule("olvq1", int(warm_up * units), _DEFAULTS["olvq1"][0]),
            params.rule.upper(): Schedule(
                params.rule,
                int(steps if params.n_steps is None else params.n_steps),
                float(rate if params.learning_rate is None else params.learning_rate),
            ),
        }
        return {phase: schedule for phase, schedule in plan.items() if schedule.steps}

    def _advance(
        self, trainer: OnlineTrainer, order: SampleOrder, warm_up: bool
    ) -> Iterator[tuple[bool, bool, dict[str, Array]]]:
        """Yields whether a check is due, whether to show a snapshot, and what one sample did."""
        X = self.X
        y = self.y
        params = self.params
        steps = trainer.schedule.steps
        checks = _WARM_UP_CHECKS if warm_up else _CHECKS
        if not self.accuracy.validates:
            checks = min(checks, 4 + steps // _SAMPLES_PER_UNVALIDATED_CHECK)
        values = min(int(_WORK_BETWEEN_YIELDS / len(trainer.labels)), _MAX_VALUES_TAKEN)
        limit = max(1, values // X.shape[1])
        # Someone who steps wants to see the chosen rule, so a short warm-up is a single step.
        hidden = warm_up and params.report_every is not None and steps <= limit
        every = steps if warm_up else params.report_every or steps
        single = params.report_every == 1 and not warm_up
        extent = (np.fmin.reduce(X), np.fmax.reduce(X)) if single else None
        for check in range(1, checks + 1):
            due = check * steps // checks
            while trainer.done < due:
                rows = order.take(min(limit, due - trainer.done, every - trainer.done % every))
                if extent is None:
                    trainer.learn(X.take(rows, axis=0), y.take(rows))
                    yield trainer.done == due, not hidden, {}
                    continue
                step = explained_step(trainer, X[rows], y[rows], extent)
                skipped = params.only_updates and not len(step["moved"])
                # Early stopping reads a validation check from its snapshot, so that is shown.
                validated = trainer.done == due and self.accuracy.validates
                yield trainer.done == due, validated or not skipped, step

    def with_metric(self, start: LabelledCodebook, watched: bool) -> Iterator[Snapshot]:
        """Snapshots of GRLVQ or GMLVQ. Unless `watched`, only those that the result depends on."""
        X = self.X
        y = self.y
        params = self.params
        count = len(self.rows)
        offsets = VoiceVariation(X, y, params.drift).offsets(self.rng)
        phase = "GRLVQ" if params.metric == "relevance" else "GMLVQ"
        with single_blas():
            directions = self._directions(offsets) if phase == "GMLVQ" else None
            trainer = MetricTrainer(X, start.prototypes, start.labels, directions)
            if isinstance(params.init, str):
                trainer.centre(X, y, self.rows)
            epochs = min(_MAX_METRIC_EPOCHS, default_epochs(count))
            if params.n_steps is None:
                samples = epochs * count
            else:
                samples = params.n_steps
            size = min(_BATCH, max(8, count // 4))
            batches = -(-samples // size)
            if params.learning_rate is None:
                rate = _METRIC_RATE
            else:
                rate = params.learning_rate
            trainer.begin(X, batches, rate)

        def snapshot(done: int, measure: bool) -> Snapshot:
            with single_blas():
                prototypes, metric = trainer.codebook()
                if measure:
                    measured = self.accuracy(prototypes, trainer.labels, metric)
                else:
                    measured = {}
            return Snapshot(
                step=min(samples, done * size),
                progress=done / batches if batches else 1,
                phase=phase if done else "start",
                next_phase=phase if done < batches else "",
                prototypes=prototypes,
                metrics=measured,
                arrays={"prototype_labels": trainer.labels, **metric},
                stage_kind="metric-codebook",
            )

        yield snapshot(0, True)
        if params.noise is None:
            noise = default_noise(count, X.shape[1])
        else:
            noise = params.noise
        noisy = NoisyRows(X, offsets, noise, self.rng)
        order = self._order()
        if self.accuracy.validates:
            checks = _CHECKS
        else:
            checks = _UNVALIDATED_METRIC_CHECKS if watched else 1
        work = size * (X.shape[1] + len(trainer.labels)) * (params.rank or _DEFAULT_RANK)
        limit = max(1, min(int(5 * _WORK_BETWEEN_YIELDS / work), batches))
        if params.report_every:
            limit = min(limit, -(-params.report_every // size))
        done = 0
        for check in range(1, checks + 1):
            due = check * batches // checks
            while done < due:
                first = done
                done = min(due, done + limit)
                with single_blas():
                    for batch in range(first, done):
                        rows = order.take(min(size, samples - batch * size))
                        trainer.learn(noisy(rows), y[rows], float(params.steepness))
                yield snapshot(done, done == due)

    def _directions(self, offsets: Floats) -> Floats:
        """The (d, rank) start of the matrix: discriminants, or random if the data is too wide."""
        columns = self.X.shape[1]
        weights = np.ones(len(self.rows), np.float32)
        rank = min(columns, self.params.rank or _DEFAULT_RANK)
        data = WeightedRows(self.X, self.y, int(self.y.max()) + 1, self.rows, weights, offsets)
        directions = finished(discriminant(data, rank)).directions
        if directions.any():
            return directions
        return self.rng.standard_normal((columns, rank), dtype=np.float32)
