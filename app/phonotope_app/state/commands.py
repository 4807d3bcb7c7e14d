"""The commands that need no dialog. Features and views register their own."""

from collections.abc import Callable, Iterator
from functools import partial

from phonotope.base import registry
from phonotope.base.descriptors import Example
from phonotope.charts import catalogue
from phonotope.charts.chart import Chart
from phonotope.charts.chart_input import Selection
from phonotope.store.run import Run
from phonotope_app.state.actions import Action
from phonotope_app.state.layout import Panel, ThemeMode
from phonotope_app.state.opening import clone, open_example
from phonotope_app.state.tabs import CHART_TABS
from phonotope_app.state.wording import MAIN_GROUPS, methods_by_group
from phonotope_app.state.workspace import Workspace


def add_commands(workspace: Workspace) -> None:
    """Those of the menus Edit, Data, Run and View."""
    _add_edit_actions(workspace)
    _add_data_actions(workspace)
    _add_run_actions(workspace)
    _add_view_actions(workspace)
    workspace.actions.search_sources.append(partial(_chart_actions, workspace))


def add_example_actions(workspace: Workspace) -> None:
    for example in registry.every(Example):
        submenu = ""
        if example.demo:
            submenu = "/Data of the lessons"
        elif not example.card:
            submenu = "/More"
        part = "more" if submenu else "open"
        if example.featured:
            part = "featured"
        add = workspace.actions.section(f"File/Examples{submenu}", part)
        run = partial(open_example, workspace, example)
        add(
            f"example.{example.name}",
            example.title or example.name,
            run,
            example.summary,
            icon="flask-outline",
        )
    tab = workspace.layout.show_tab
    add = workspace.actions.section("File/Examples", "open")
    add(
        "example.live",
        "Speak into a model",
        partial(tab, "Live"),
        "Watch your own voice move across a map, as you speak.",
        icon="microphone-outline",
    )
    add(
        "example.paint",
        "Paint your own points",
        partial(tab, "Paint"),
        "Draw data, then watch a method learn it.",
        icon="brush",
    )


def _add_edit_actions(workspace: Workspace) -> None:
    undo, runs = workspace.undo, workspace.runs

    def step(verb: str, title: str, move: Callable[[], object]) -> None:
        move()
        workspace.messages.confirm(f"{verb}: {title}.")

    def stop_and_deselect() -> None:
        workspace.output.stop()
        runs.select(Selection())

    add = workspace.actions.section("Edit", "undo")
    add(
        "edit.undo",
        lambda: f"Undo {undo.undo_title}".strip(),
        lambda: step("Undone", undo.undo_title, undo.undo),
        "Take back the last change to the project",
        "Ctrl+Z",
        "undo",
        enabled=lambda: undo.undo_title,
    )
    add(
        "edit.redo",
        lambda: f"Redo {undo.redo_title}".strip(),
        lambda: step("Redone", undo.redo_title, undo.redo),
        "Make the change that was undone again",
        "Ctrl+Shift+Z; Ctrl+Y",
        "redo",
        enabled=lambda: undo.redo_title,
    )
    add = workspace.actions.section("Edit", "selection")
    add(
        "edit.deselect",
        "Clear the selection",
        stop_and_deselect,
        "Stop the sound that is playing, and select no cells or rows",
        "Esc",
        "selection-off",
        enabled=lambda: runs.selection or workspace.output.playback,
    )


def _add_data_actions(workspace: Workspace) -> None:
    data = workspace.data

    def remove() -> None:
        dataset = data.current
        assert dataset is not None
        data.remove(dataset)
        workspace.messages.confirm(
            f"Removed {dataset.name}; its files stay.", Undo=workspace.undo.undo_of_latest()
        )

    def confirm_speakers() -> None:
        data.correct("confirm speakers", options=data.options | {"speakers_confirmed": True})

    add = workspace.actions.section("Data", "read", enabled=lambda: data.current)
    add(
        "data.read_again",
        "Read again",
        lambda: data.read_again(data.current) if data.current else None,
        "Take up changes to the files, and keep your choices",
        "Ctrl+Shift+R",
        "refresh",
    )
    add(
        "data.confirm_speakers",
        "Confirm the speakers",
        confirm_speakers,
        "The guessed speakers are right, so that scores can say whether voices are new",
        icon="account-check-outline",
        enabled=lambda: data.corpus and data.corpus.speakers_guessed,
        menu="",
    )
    add(
        "data.remove",
        "Remove the dataset",
        remove,
        "Take it out of the project; its files and runs stay",
        icon="close",
        menu="",
    )


def _add_run_actions(workspace: Workspace) -> None:
    runs, transport, timeline = workspace.runs, workspace.transport, workspace.runs.timeline

    def play_title() -> str:
        return "Pause" if transport.moving else "Replay" if transport.ended else "Resume"

    def step_title() -> str:
        return f"Step: {transport.next_phase}" if transport.next_phase else "Step"

    def delete() -> None:
        run = _run(workspace)
        workspace.delete_run(run)
        workspace.messages.confirm(f"Deleted {run.name}.", Undo=workspace.undo.undo_of_latest())

    def has_data() -> bool:
        return workspace.data.current is not None or workspace.data.job is not None

    add = workspace.actions.section("Run", "train")
    add(
        "run.train",
        "Train",
        workspace.train,
        "Train the method on the current dataset, as a new run",
        "Ctrl+Return; Ctrl+Enter",
        "play",
        enabled=has_data,
    )
    add(
        "run.play",
        play_title,
        transport.toggle,
        "Pause or resume the training, or replay a finished run",
        "Ctrl+P",
        lambda: "pause" if transport.moving else "replay" if transport.ended else "play-outline",
        enabled=lambda: runs.job or timeline.last,
        menu="Run/Step through",
    )
    add(
        "run.step",
        step_title,
        transport.step,
        "One step on. After a run's end, a new run begins and waits.",
        "Ctrl+Right",
        "skip-next",
        enabled=lambda: has_data() or not transport.ended,
        menu="Run/Step through",
    )
    add(
        "run.back",
        "Step back",
        transport.step_back,
        "One step back in the training",
        "Ctrl+Left",
        "skip-previous",
        enabled=lambda: timeline.position > 0,
        menu="Run/Step through",
    )
    add(
        "run.stop",
        "Stop",
        workspace.stop,
        "Stop the run and keep its model so far, or else the job in the status bar. "
        "Used again, it ends the job at once and keeps nothing.",
        "Ctrl+.",
        "stop",
        enabled=lambda: timeline.playing or workspace.jobs(),
    )
    for group, methods in methods_by_group().items():
        part = "train" if group in MAIN_GROUPS else "apart"
        add = workspace.actions.section(f"Run/Method/{group}", part)
        for method in methods:
            add(
                f"method.{method.name}",
                method.title or method.name,
                partial(workspace.choose_method, method.name),
                method.summary,
                checked=partial(lambda name: workspace.settings.method_name == name, method.name),
            )
    add = workspace.actions.section("Run/Method", "defaults")
    add(
        "edit.defaults",
        "Restore default settings",
        workspace.settings.restore_defaults,
        "Put the method's settings back to their defaults",
        icon="restore",
    )
    add = workspace.actions.section("Run", "edit", enabled=lambda: runs.current)
    add(
        "run.clone",
        "Clone with changes",
        lambda: clone(workspace, _run(workspace)),
        "Bring back this run's settings and its data as it was read then",
        "Ctrl+D",
        "content-duplicate",
    )
    add(
        "run.delete",
        "Delete the run",
        delete,
        "Remove this run from the project",
        "Del",
        "delete-outline",
    )


def _add_view_actions(workspace: Workspace) -> None:
    layout = workspace.layout

    def toggle_start_page() -> None:
        if layout.on_start_page:
            layout.show_tab(layout.tab)
        else:
            layout.show_start_page()

    add = workspace.actions.section("View", "pages")
    add(
        "view.start",
        "Start page",
        toggle_start_page,
        "Recent projects, examples and lessons",
        "Ctrl+Home",
        "home-outline",
        checked=lambda: layout.on_start_page,
    )
    add = workspace.actions.section("View/Panels", "panels")
    panels: dict[Panel, tuple[str, str]] = {
        "left": ("Datasets and runs", "F9"),
        "right": ("Settings, selection and notes", "F7"),
        "strip": ("Speech strip", "F8"),
    }
    for panel, (title, key) in panels.items():
        add(
            f"view.{panel}",
            title,
            partial(layout.toggle, panel),
            "Show or hide this panel",
            key,
            checked=partial(layout.shows, panel),
        )
    add(
        "view.restore",
        "Restore the layout",
        layout.restore_defaults,
        "Show every panel at its usual size",
        icon="view-quilt-outline",
    )
    add = workspace.actions.section("View/Theme", "look")
    modes: tuple[ThemeMode, ...] = "system", "light", "dark"
    for mode in modes:
        add(
            f"theme.{mode}",
            f"{mode.capitalize()} theme",
            partial(layout.set_theme, mode),
            "The colours of the window and its plots",
            checked=partial(lambda mode: layout.preferences.theme == mode, mode),
        )


def _chart_actions(workspace: Workspace) -> Iterator[Action]:
    for chart in registry.every(Chart):
        if chart.tab in CHART_TABS:
            yield Action(
                f"chart.{chart.name}",
                f"Chart: {chart.title or chart.name}",
                partial(_show_chart, workspace, chart),
                chart.summary,
                icon="chart-box-outline",
                enabled=workspace.shown_run,
            )


def _show_chart(workspace: Workspace, chart: Chart) -> None:
    """Only the view server has the data that says whether a chart applies."""

    def show(applicable: dict[str, tuple[str, str]]) -> None:
        if chart.name in applicable:
            workspace.layout.show_chart(*applicable[chart.name])
        else:
            title = chart.title or chart.name
            workspace.messages.confirm(f"The chart “{title}” does not apply to this run or data.")

    call = catalogue.by_name, workspace.runs.view_state, chart.name
    workspace.viewer.ask("chart from the search", workspace.shown_run(), show, *call, urgent=True)


def _run(workspace: Workspace) -> Run:
    assert workspace.runs.current is not None
    return workspace.runs.current
