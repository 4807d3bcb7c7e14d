"""The project's evaluations, comparisons and sweeps, and the jobs that produce them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from psygnal import Signal

from phonotope.experiments.grid import Sweep
from phonotope.jobs.job import Job
from phonotope.results import Scores
from phonotope.store.project import Project
from phonotope.store.records import Comparison, Evaluation, ProjectDataset, SweepRecord
from phonotope.store.run import Run
from phonotope_app.state import tasks
from phonotope_app.state.background import Background
from phonotope_app.state.data import reading_key
from phonotope_app.state.undo import UndoStack

Record = TypeVar("Record", Comparison, SweepRecord)


def _reading(dataset: ProjectDataset) -> str:
    """Without the folders above its paths: files move, and takes do with every opening."""
    return reading_key(replace(dataset, paths=tuple(Path(path).name for path in dataset.paths)))


class Results:
    evaluations_changed = Signal()
    changed = Signal()
    """A comparison or sweep was added, removed or chosen, or has new results."""
    progressed = Signal()
    """A job has added to the project."""

    def __init__(self, project: Project, background: Background, undo: UndoStack) -> None:
        self._project, self._background, self._undo = project, background, undo
        self._jobs: dict[object, Job] = {}
        self._chosen: list[object] = []
        self.runs_to_compare: list[Run] = []
        """Those selected in the table of runs."""

    def reset(self, project: Project) -> None:
        for job in self._jobs.values():
            job.on_partial_result = job.on_end = lambda: None
            job.stop()
        self._project, self._jobs, self._chosen, self.runs_to_compare = project, {}, [], []
        self.changed.emit()

    def evaluation(self, run: Run, dataset: ProjectDataset) -> Evaluation | None:
        evaluations = (
            e for e in self._project.evaluations if (e.run, e.dataset) == (run.id, dataset.id)
        )
        return next(evaluations, None)

    def scores(self, run: Run, dataset: ProjectDataset) -> Scores | None:
        """Those that were kept, unless the dataset's files, options or label were changed since."""
        kept = self.evaluation(run, dataset)
        return kept.scores if kept and kept.reading == _reading(dataset) else None

    def check_files(self, dataset: ProjectDataset, digest: str) -> None:
        """Withdraw the scores on a dataset if its files, just read, are not those that were scored.

        The user's label mapping stays for the next scoring.
        """
        kept = [e for e in self._project.evaluations if e.dataset == dataset.id]
        changed = [e for e in kept if e.files != digest and e.reading == _reading(dataset)]
        for evaluation in changed:
            evaluation.reading = ""
        if changed:
            self.evaluations_changed.emit()

    def score(
        self, run: Run, dataset: ProjectDataset, mapping: Mapping[str, str] | None = None
    ) -> None:
        """Score a finished run on a dataset. Without `mapping`, the last one is used again."""
        assert run.model is not None
        project, earlier = self._project, self.evaluation(run, dataset)
        edits = dict((earlier.label_mapping if earlier else {}) if mapping is None else mapping)
        model, reading = run.model, _reading(dataset)

        def keep(result: tuple[Scores, str]) -> None:
            if run.model is not model:  # Its units were named meanwhile.
                self.score(run, dataset, {})
                return
            others = [e for e in project.evaluations if e is not self.evaluation(run, dataset)]
            new = Evaluation(
                run=run.id,
                dataset=dataset.id,
                scores=result[0],
                label_mapping=edits,
                reading=reading,
                files=result[1],
            )
            values = {"evaluations": [*others, new]}
            self._undo.assign("scoring", project, values, self.evaluations_changed.emit)

        job = Job(f"Scoring on {dataset.name}", tasks.score, run.model, replace(dataset), edits)
        self._replace_job((run, dataset), job)
        self._background.with_weights(run.model.features, partial(self._background.run, job, keep))

    @property
    def comparison(self) -> Comparison | None:
        return self._latest(self._project.comparisons)

    @property
    def sweep(self) -> SweepRecord | None:
        return self._latest(self._project.sweeps)

    def choose(self, record: Comparison | SweepRecord) -> None:
        self._chosen = [*(chosen for chosen in self._chosen if chosen is not record), record]
        self.changed.emit()

    def compare(self, runs: Sequence[Run], *, folds: int | None, baselines: bool) -> None:
        """Train the runs again on one split, or on the same folds."""
        names = [run.name for run in runs]
        specs = {
            run.name if names.count(run.name) == 1 else f"{run.name} [{index}]": run.spec
            for index, run in enumerate(runs, 1)
        }
        how = f"{folds} folds" if folds else "one split"
        name = self._name(self._project.comparisons, runs[0].dataset, how)
        ids = tuple(run.id for run in runs)
        record = Comparison(runs=ids, dataset=runs[0].dataset, name=name, folds=folds)
        settings = {"folds": folds, "baselines": baselines}
        target = "phonotope.experiments.compare:compare"
        job = Job("The comparison", tasks.streaming, target, specs, settings)
        self._start("comparison", self._project.comparisons, record, record.trials, job)

    def start_sweep(self, sweep: Sweep, dataset: str | None, title: str, scheduler: str) -> None:
        record = sweep.record(dataset=dataset)
        record.name = self._name(self._project.sweeps, dataset, title)
        target = "phonotope.experiments.sweep:run_sweep"
        job = Job("The sweep", tasks.streaming, target, sweep, {"scheduler": scheduler or None})
        self._start("sweep", self._project.sweeps, record, record.results, job)

    def rank_by(self, record: SweepRecord, metric: str) -> None:
        self._undo.assign("choice of metric", record, {"metric": metric}, self.changed.emit)

    def delete(self, records: list[Record], record: Record) -> None:
        insert = partial(self._insert, records, record, records.index(record))
        self._undo.do("delete result", partial(self._remove, records, record), insert)

    def _latest(self, records: list[Record]) -> Record | None:
        """The one that was chosen last, or else the newest."""
        for chosen in reversed(self._chosen):
            if chosen_records := [record for record in records if record is chosen]:
                return chosen_records[0]
        return records[-1] if records else None

    def _name(self, records: Sequence[object], dataset: str | None, what: str) -> str:
        known = self._project.dataset(dataset)
        return f"No. {len(records) + 1} · {what}" + (f" on {known.name}" if known else "")

    def _start(
        self, title: str, records: list[Record], record: Record, items: list[Any], job: Job
    ) -> None:
        """The record joins the project with its first result, so a refusal leaves nothing."""

        def progressed() -> None:
            first, items[:] = not items, job.partial_results
            if first:
                insert = partial(self._insert, records, record, len(records))
                self._undo.do(title, insert, partial(self._remove, records, record))
            self.progressed.emit()
            self.changed.emit()

        job.on_partial_result = progressed
        self._jobs[record] = self._background.run(job)

    def _insert(self, records: list[Record], record: Record, index: int) -> None:
        records.insert(index, record)
        self.choose(record)

    def _remove(self, records: list[Record], record: Record) -> None:
        if (job := self._jobs.pop(record, None)) is not None:
            job.stop()
        records.remove(record)
        self.changed.emit()

    def _replace_job(self, key: object, job: Job) -> None:
        if (old := self._jobs.get(key)) is not None:
            old.on_end = lambda: None
            old.stop()
        self._jobs[key] = job
