"""Adds files, folders, models and examples to a workspace."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from phonotope.base.descriptors import Example
from phonotope.data.sources import EXAMPLE, kind_of, resolve
from phonotope.model.loading import open_model
from phonotope.store.records import ProjectDataset
from phonotope.store.run import Run, run_of_model
from phonotope_app.state.workspace import Workspace

_FEATURED_SECONDS = 5.0
"""For how long the training of an example on the start page is shown."""


def open_paths(workspace: Workspace, paths: Sequence[str]) -> None:
    """The data among `paths` becomes one dataset, and each model a run. Nothing is replaced."""
    paths = [path if path.startswith(EXAMPLE) else str(resolve(path)) for path in paths]
    models = [path for path in paths if _is_model(path)]
    previous, layout = workspace.runs.current, workspace.layout
    page = layout.on_start_page, layout.tab

    def add_models() -> None:
        for path in models:
            add_model(workspace, path)

    def opened() -> None:
        dataset = None
        if workspace.runs.current is previous:
            dataset = workspace.other_dataset
        # Someone who has gone to another tab during a long reading stays there.
        _show_latest_run(workspace, change_tab=page == (layout.on_start_page, layout.tab))
        add_models()
        if dataset is not None and previous is not None and not models:
            score = partial(score_run, workspace, previous, dataset)
            workspace.messages.confirm(
                f"Added {dataset.name}.", **{"Score the last run on it": score}
            )

    data = [path for path in paths if path not in models]
    if data:
        workspace.data.open(data, then=opened)
    else:
        add_models()


def score_run(workspace: Workspace, run: Run, dataset: ProjectDataset | None) -> None:
    """Score a run on a dataset and show the scores, unless either has been removed meanwhile."""
    if run in workspace.runs.every and dataset is not None and dataset in workspace.data.every:
        workspace.runs.choose(run)
        workspace.score_on(dataset)
        workspace.layout.show_tab("Scores")


def add_model(workspace: Workspace, path: str, name: str = "") -> None:
    """It is shown on the current dataset if it can read that, and else on its own example."""
    run = run_of_model(open_model(path), name or Path(path).stem.removeprefix(EXAMPLE))
    workspace.runs.add(run)
    if run.spec.paths and (
        workspace.other_dataset is None or workspace.data.paths == run.spec.paths
    ):
        _open_run_data(workspace, run)


def open_example(workspace: Workspace, example: Example) -> None:
    """A demonstration also starts its run. A model is shown on its example's `paths`, if any."""
    path = EXAMPLE + example.name

    def opened() -> None:
        _show_latest_run(workspace)
        workspace.settings.show(example.run)
        workspace.data.filters.show_spec_fields(example.run)
        if example.demo or example.featured:
            workspace.train()
        if example.featured:
            workspace.runs.replay_if_quick(_FEATURED_SECONDS)

    if example.holds != "model":
        workspace.data.open(example.run.get("paths", [path]), then=opened)
        return
    run = run_of_model(open_model(path), example.title or example.name)
    workspace.runs.add(run)
    # A bundled model learned from all of its data, but the user's next run needs a test part.
    workspace.settings.show(run.spec.to_json() | {"holdout": None})
    if "paths" in example.run:
        workspace.data.open(example.run["paths"], then=partial(_show_if_kept, workspace, run))
    elif run.spec.paths:
        _open_run_data(workspace, run)


def clone(workspace: Workspace, run: Run) -> None:
    """Bring back a run's settings, and its data as it was read then, to be trained again."""
    spec, data = run.spec, workspace.data

    def opened() -> None:
        data.filters.show_spec_fields(spec.to_json())
        workspace.settings.show(spec.to_json())
        workspace.layout.show_side_page("Settings")
        workspace.messages.confirm("These are its settings. Change some, and press Train.")

    if spec.paths:
        data.open(spec.paths, spec.options, spec.label, opened, annotations=spec.annotations)
    else:
        opened()


def _is_model(path: str) -> bool:
    possible = path.startswith(EXAMPLE) or path.lower().endswith((".npz", ".cod"))
    return possible and kind_of(path) == "model"


def _show_latest_run(workspace: Workspace, *, change_tab: bool = True) -> None:
    """The latest run of the dataset that was just opened, or else the bare data."""
    dataset, layout = workspace.data.current, workspace.layout
    dataset_runs = [run for run in workspace.runs.every if dataset and run.dataset == dataset.id]
    workspace.runs.choose(dataset_runs[-1] if dataset_runs else None)
    layout.show_side_page("Settings")
    if not change_tab:
        return
    if not dataset_runs:
        layout.show_tab("Columns" if workspace.data.opened.table else "Map")
    elif layout.on_start_page:
        layout.show_tab(layout.tab)


def _show_if_kept(workspace: Workspace, run: Run) -> None:
    if run in workspace.runs.every:
        workspace.runs.choose(run)


def _open_run_data(workspace: Workspace, run: Run) -> None:
    def link(run: Run) -> None:
        if workspace.data.current is not None and run in workspace.runs.every:
            run.dataset = workspace.data.current.id
            workspace.runs.changed.emit()
            workspace.select_run(run)

    workspace.data.open(run.spec.paths, then=partial(link, run))
