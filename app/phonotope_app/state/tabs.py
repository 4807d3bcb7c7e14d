"""Decides which tabs are listed, and brings forward the one that shows a run best."""

from phonotope.store.run import Run
from phonotope_app.state.workspace import Workspace

CHART_TABS = ("Map", "Codebook", "Scores")
RUN_TABS = (*CHART_TABS, "Rows")
"""Those that show the current run."""


def best_tab(run: Run) -> str:
    """The tab that shows most of a run."""
    snapshot = run.history[-1]
    if snapshot.lattice:
        return "Map"
    if snapshot.prototypes is not None or "components" in snapshot.arrays or run.model is None:
        return "Codebook"
    return "Scores"


def listed_tabs(workspace: Workspace) -> list[str]:
    """The tabs that have something to show, and the one in front, in their order."""
    data, run = workspace.data, workspace.runs.current
    if run is None:
        has_map = not workspace.settings.measuring
    else:
        has_map = not run.history or run.history[-1].lattice is not None
    useful = {
        "Map": has_map,
        "Codebook": True,
        "Scores": run is not None,
        "Rows": True,
        "Compare": True,
        "Live": True,
        "Label": data.corpus is not None,
        "Columns": data.opened.table is not None,
        "Paint": any("drawings" in path for path in data.paths),
    }
    return [tab for tab in useful if useful[tab] or tab == workspace.layout.tab]


class TabFollower:
    """Changes the tab in front when a run is added, data is opened or a project is loaded."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._layout = workspace.layout
        self._last_switch: tuple[Run | None, str] = None, ""
        self._new_run: Run | None = None
        workspace.runs.added.connect(self._run_added)
        workspace.runs.timeline.moved.connect(self._switch_to_best_tab)
        workspace.data.changed.connect(self._leave_columns)
        workspace.document.about_to_save.connect(self._store)
        workspace.document.replaced.connect(self._restore)

    def _run_added(self, run: Run) -> None:
        """A new run is always shown, whichever tab was in front, unless Live has taught it."""
        if self._layout.tab == "Live" and run.spec.start:
            return
        self._new_run = run
        self._layout.show_tab(self._layout.tab if self._layout.tab in RUN_TABS else "Codebook")
        self._switch_to_best_tab()

    def _switch_to_best_tab(self) -> None:
        """Once for each run, leave a tab that cannot show it for one that can."""
        run, tab = self._workspace.runs.current, self._layout.tab
        if run is None or not run.history or (run, best_tab(run)) == self._last_switch:
            return
        self._last_switch = run, best_tab(run)
        if tab in ("Map", "Codebook", "Columns", "Paint") or (
            tab in RUN_TABS and run is self._new_run
        ):
            self._layout.show_tab(best_tab(run))

    def _leave_columns(self) -> None:
        data, layout = self._workspace.data, self._layout
        has_no_table = data.opened.table is None and data.job is None
        if layout.tab == "Columns" and has_no_table:
            if layout.on_start_page:
                layout.tab = "Map"
            else:
                layout.show_tab("Map")

    def _store(self) -> None:
        self._workspace.project.view["tab"] = self._layout.tab

    def _restore(self) -> None:
        project = self._workspace.project
        run = self._workspace.runs.current
        if not (project.datasets or project.runs):
            self._layout.show_start_page()
        elif project.view.get("tab") in (*RUN_TABS, "Compare", "Label"):
            self._layout.show_tab(project.view["tab"])
        else:
            self._layout.show_tab(best_tab(run) if run and run.history else "Map")
