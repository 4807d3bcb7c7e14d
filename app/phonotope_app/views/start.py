"""The page that greets an empty window."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLayout, QScrollArea

from phonotope.plugin import Example, registry
from phonotope_app.state.recent import recent_projects
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, button, clear, column, emphasised, label

Entries = Mapping[str, tuple[str, Callable[[], object]]]
"""By title: a summary, and what a click does."""


def _fill(grid: QGridLayout, entries: Entries) -> QLayout:
    for place, (title, (summary, action)) in enumerate(entries.items()):
        link, about = button("", action, summary), label(summary, wrap=True)
        link.setAccessibleName(title)
        link.setMinimumHeight(4 * link.fontMetrics().height() + 4)
        about.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        about.setAlignment(Qt.AlignmentFlag.AlignTop)
        inside = column(label(title, bold=True), about, into=link)
        inside.setContentsMargins(9, 5, 6, 2)
        inside.setSpacing(1)
        inside.setStretch(1, 1)
        grid.addWidget(link, *divmod(place, 3))
    for place in range(3):
        grid.setColumnStretch(place, 1)
    grid.setSpacing(6)
    return grid


class StartPage(QScrollArea):
    def __init__(
        self,
        workspace: Workspace,
        own: Entries,
        demos: Entries,
        open: Callable[[list[str]], object],
    ) -> None:
        super().__init__(widgetResizable=True)
        self._open, self._recent, self._recent_title = (
            open,
            QGridLayout(),
            label("Recent projects", bold=True),
        )

        def examples(wanted: Callable[[Example], bool]) -> Entries:
            found = filter(wanted, registry.every(Example))
            return {
                e.title or e.name: (e.summary, partial(workspace.open_example, e)) for e in found
            }

        title = emphasised(label("Phonotope"), points=22)
        sections = {
            "Your own speech or table": own,
            "Examples": examples(lambda each: not each.demo),
            "The lecture's demonstrations": {**examples(lambda each: each.demo), **demos},
        }
        layout = column(
            title, label("Pick an example, drop recordings here, or press Record below.")
        )
        for name, entries in sections.items():
            layout.addSpacing(2)
            layout.addWidget(label(name, bold=True))
            layout.addLayout(_fill(QGridLayout(), entries))
        layout.addLayout(column(self._recent_title, self._recent, None))
        layout.setContentsMargins(24, 12, 24, 12)
        self.setWidget(boxed(layout))

    def showEvent(self, event: QShowEvent) -> None:
        clear(self._recent)
        paths = recent_projects()
        _fill(self._recent, {p.name: (str(p), partial(self._open, [str(p)])) for p in paths})
        self._recent_title.setVisible(bool(paths))
