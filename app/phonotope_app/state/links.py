"""Offers to relink or read again a project's data that has moved or changed."""

from functools import partial
from pathlib import Path

from psygnal import Signal

from phonotope.store import links
from phonotope.store.project import Project
from phonotope.store.records import ProjectDataset
from phonotope_app.state.background import ChoosePath
from phonotope_app.state.messages import Messages
from phonotope_app.state.saver import ProjectSaver


class Links:
    mended = Signal()
    """A path was relinked, or changed files were accepted."""

    def __init__(self, saver: ProjectSaver, messages: Messages, choose_path: ChoosePath) -> None:
        self._saver = saver
        self._messages = messages
        self._choose_path = choose_path
        self._project: Project | None = None

    def check(self, project: Project) -> None:
        self._project = project
        self._saver.do(partial(links.broken_links, project), partial(self._offer, project))

    def offer_if_missing(self, project: Project, dataset: ProjectDataset) -> None:
        """For data that is moved while its project is open."""
        self._project = project
        paths = links.outside_paths_of(project, dataset)
        self._offer(project, [links.BrokenLink(x, False) for x in paths if not Path(x).exists()])

    def accept_as_they_are(self, project: Project, dataset: ProjectDataset) -> None:
        self._saver.do(partial(links.forget_content, project, dataset))
        if "links" in self._messages.shown:  # It may be about these very files.
            self._messages.clear("links")
            self.check(project)

    def _offer(self, project: Project, broken: list[links.BrokenLink]) -> None:
        if project is not self._project:
            return
        if not project.runs and not project.sweeps:
            # The files are read as they are now, and nothing has learned from them as they were.
            changed = {dataset for link in broken if link.changed for dataset in link.datasets}
            for dataset in project.datasets:
                if dataset.id in changed:
                    self._saver.do(partial(links.forget_content, project, dataset))
            broken = [link for link in broken if not link.changed]
        if not broken:
            return
        link = broken[0]
        if link.changed:
            text = f"{link.message} Read it again, and your choices for it are kept."
            action = {"Read again": partial(self._accept, project, link.path)}
        else:
            text = f"{link.message} The models are whole; to hear them, show where it is now."
            action = {"Relink…": partial(self._relink, project, link.path)}
        self._messages.say("links", text, **action)

    def _accept(self, project: Project, path: str) -> None:
        self._saver.do(partial(links.accept_change, project, path), lambda _: self._done(project))

    def _relink(self, project: Project, old: str) -> None:
        def linked(same: bool) -> None:
            if not same:
                self._messages.say("project", "That data differs from what the runs learned from.")
            self._done(project)

        new = self._choose_path(not Path(old).suffix)
        if new:
            self._saver.do(partial(links.relink, project, old, new), linked)
        else:
            self.check(project)

    def _done(self, project: Project) -> None:
        if project is self._project:
            self.mended.emit()
            self.check(project)
