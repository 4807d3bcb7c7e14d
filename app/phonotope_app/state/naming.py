"""Names for the current run's units, and the tier that they give a dataset."""

from collections.abc import Callable
from functools import partial
from typing import Any

from phonotope.data import annotations
from phonotope.jobs.job import Job
from phonotope.labelling.naming import with_names
from phonotope.model.model import Model
from phonotope.store.records import Evaluation
from phonotope.store.run import Run
from phonotope_app.scenes import labelling_server
from phonotope_app.state.labelling import generated_name
from phonotope_app.state.workspace import Workspace

NAMES = "names"


class Naming:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._job: Job | None = None
        self._waiting: list[Callable[[], object]] = []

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
        workspace, run, old = self._workspace, self._workspace.runs.current, self.names
        names = old | dict.fromkeys(self.units, text.strip())
        if (names := {unit: name for unit, name in names.items() if name}) == old:
            return
        assert run is not None and run.model is not None
        model = with_names(run.model, names)
        scored = [each for each in workspace.project.evaluations if each.run == run.id]
        # Its scores on other datasets were those of the earlier names.
        apply = partial(self._put, run, model, model.classes, [])
        revert = partial(self._put, run, run.model, run.classes, scored)
        workspace.undo.do("naming", apply, revert)

    def label_dataset(self) -> None:
        """Bring the current dataset's tier of names up to date, in the background."""
        workspace, data, model = self._workspace, self._workspace.data, self._workspace.model
        if self._job is not None:
            self._job.on_end = lambda: None
            self._job.stop()
        if model is None or not self.labels_speech:
            return
        dataset, name = data.current, generated_name(data, NAMES)

        def take(layer: dict[str, Any]) -> None:
            if data.current is dataset:
                data.show_generated(layer)
            waiting, self._waiting = self._waiting, []
            for each in waiting:
                data.when_open(each)

        if model.unit_names:
            call = labelling_server.named_layer, model, data.paths, data.options, name
            self._job = Job("Labelling the dataset with the names", *call)
            workspace.with_weights(model.features, partial(workspace.run_job, self._job, take))
        else:
            take(annotations.generated_layer(name, {}))

    def when_labelled(self, then: Callable[[], object]) -> None:
        """Call `then` once the tier follows from the latest names."""
        if self._job is not None and self._job.active and self._job in self._workspace.queue.jobs:
            self._waiting.append(then)
        else:
            then()

    def _put(
        self, run: Run, model: Model, classes: tuple[str, ...], scored: list[Evaluation]
    ) -> None:
        workspace, project = self._workspace, self._workspace.project
        run.model, run.classes = model, classes
        project.evaluations = [*(e for e in project.evaluations if e.run != run.id), *scored]
        workspace.runs.changed.emit()
        if run is workspace.runs.current:
            workspace.runs.chosen.emit()
        else:
            workspace.select_run(run)
        workspace.data.when_open(self.label_dataset)
