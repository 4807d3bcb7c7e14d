"""Names for the current run's units, and the tier that they give a dataset."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from phonotope.data.corpus.annotations import AnnotationLayer
from phonotope.jobs.job import Job
from phonotope.labelling.naming import with_names
from phonotope.model.model import Model
from phonotope.store.records import Evaluation, ProjectDataset
from phonotope.store.run import Run
from phonotope_app.labelling import labelling_server
from phonotope_app.labelling.labelling import generated_name
from phonotope_app.state.workspace import Workspace

NAMES = "names"
_SOURCES = "named by"
"""In the project's view: for each dataset's id, the run whose names label it, and their tier."""


class Naming:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs: dict[str, Job] = {}
        """The latest for each dataset, by its id."""
        self._waiting: list[Callable[[], object]] = []
        for signal in (workspace.data.extended, workspace.data.reloading):
            signal.connect(self._files_changed)

    @property
    def names(self) -> dict[int, str]:
        model = self._workspace.model
        return model.unit_names if model else {}

    @property
    def units(self) -> tuple[int, ...]:
        """The selected units, if they are those of a finished map or codebook."""
        runs, model = self._workspace.runs, self._workspace.model
        finished = model is not None and model.answer == "units" and runs.timeline.at_end
        return runs.selection.units if finished else ()

    @property
    def labels_speech(self) -> bool:
        """Whether the current run can label the current dataset's recordings."""
        model = self._workspace.model
        return bool(model and model.features and self._workspace.data.corpus)

    def name(self, text: str) -> None:
        """Name the selected units, or with empty text, take their names away."""
        workspace = self._workspace
        run = self._workspace.runs.current
        old = self.names
        names = old | dict.fromkeys(self.units, text.strip())
        names = {unit: name for unit, name in names.items() if name}
        if names == old:
            return
        assert run is not None and run.model is not None
        model = with_names(run.model, names)
        scored = [
            evaluation for evaluation in workspace.project.evaluations if evaluation.run == run.id
        ]
        # Its scores on other datasets were those of the earlier names.
        apply = partial(self._put, run, model, model.classes, [])
        revert = partial(self._put, run, run.model, run.classes, scored)
        workspace.undo.do("naming", apply, revert)

    def label_dataset(self) -> None:
        """Bring the current dataset's tier of names up to date, in the background."""
        run = self._workspace.runs.current
        data = self._workspace.data
        if run is not None and data.current is not None and self.labels_speech:
            tier = generated_name(data, NAMES)
            view = self._workspace.project.view
            view[_SOURCES] = view.get(_SOURCES, {}) | {data.current.id: [run.id, tier]}
            self._label(data.current, run, tier)

    def when_labelled(self, then: Callable[[], object]) -> None:
        """Call `then` once the current dataset's tier follows from the latest names."""
        dataset = self._workspace.data.current
        job = self._jobs.get(dataset.id) if dataset else None
        if job is not None and job.active and job in self._workspace.queue.jobs:
            self._waiting.append(then)
        else:
            then()

    def _label(self, dataset: ProjectDataset, run: Run, tier: str) -> None:
        workspace = self._workspace
        data = self._workspace.data
        model = run.model
        assert model is not None
        earlier = self._jobs.pop(dataset.id, None)
        if earlier is not None:
            earlier.on_end = lambda: None
            earlier.stop()

        def take(layer: AnnotationLayer) -> None:
            data.show_generated(layer, dataset)
            if dataset is data.current:
                waiting = self._waiting
                self._waiting = []
                for callback in waiting:
                    data.when_open(callback)

        if model.unit_names:
            call = labelling_server.named_layer, model, replace(dataset), tier
            job = self._jobs[dataset.id] = Job(f"Labelling {dataset.name} with the names", *call)
            workspace.with_weights(model.features, partial(workspace.run_job, job, take))
        else:
            take(AnnotationLayer.of_generated(tier, {}))

    def _source(self, dataset: ProjectDataset) -> tuple[str | None, str]:
        """The id of the run whose names label the dataset, and their tier."""
        run, tier = self._workspace.project.view.get(_SOURCES, {}).get(dataset.id, (None, ""))
        return run, tier

    def _files_changed(self, dataset: ProjectDataset) -> None:
        self._workspace.data.when_open(partial(self._label_again, dataset))

    def _label_again(self, dataset: ProjectDataset) -> None:
        """A tier that the user has discarded stays away."""
        named_by, tier = self._source(dataset)
        run = next((run for run in self._workspace.project.runs if run.id == named_by), None)
        has_tier = tier in dataset.annotations.generated_names
        if has_tier and run is not None and run.model is not None:
            self._label(dataset, run, tier)

    def _label_others(self, run: Run) -> None:
        """The other datasets that were labelled with this run's names."""
        data = self._workspace.data
        for dataset in data.every:
            named_by, tier = self._source(dataset)
            if dataset is not data.current and named_by == run.id:
                self._label(dataset, run, tier)

    def _put(
        self, run: Run, model: Model, classes: tuple[str, ...], scored: list[Evaluation]
    ) -> None:
        workspace = self._workspace
        project = self._workspace.project
        run.model, run.classes = model, classes
        project.evaluations = [*(e for e in project.evaluations if e.run != run.id), *scored]
        workspace.runs.changed.emit()
        if run is workspace.runs.current:
            workspace.runs.chosen.emit()
        else:
            workspace.select_run(run)
        workspace.data.when_open(self.label_dataset)
        self._label_others(run)
