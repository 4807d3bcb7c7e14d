"""The window: lays the panels and views out around one workspace."""

import platform
import traceback
from functools import partial

from psygnal import EmitLoopError
from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QFont, QPaintEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QSplitter, QStackedWidget, QWidget

from phonotope import __version__
from phonotope.errors import InputError
from phonotope_app.files import Files
from phonotope_app.menus import build_menus
from phonotope_app.panels.banner import Banner
from phonotope_app.panels.data import DataPanel
from phonotope_app.panels.figure import FigurePanel
from phonotope_app.panels.inspector import Inspector
from phonotope_app.panels.jobs import JobsBar
from phonotope_app.panels.method import MethodPanel
from phonotope_app.panels.runs import RunsPanel
from phonotope_app.panels.toast import Toast
from phonotope_app.state.events import Message
from phonotope_app.state.workspace import Workspace
from phonotope_app.views.start import Entries, StartPage
from phonotope_app.views.strip import Strip
from phonotope_app.views.tabs import Tabs
from phonotope_app.views.training import TrainingView
from phonotope_app.widgets.basic import boxed, column
from phonotope_app.widgets.theme import theme

_TICK_MILLISECONDS = 16
_LECTURE_ZOOM = 1.7
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


def _split(way: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
    """The largest part takes what room there is to spare."""
    splitter = QSplitter(way, childrenCollapsible=False)
    for place, (widget, size) in enumerate(sizes.items()):
        splitter.addWidget(widget)
        splitter.setStretchFactor(place, int(size == max(sizes.values())))
    splitter.setSizes(list(sizes.values()))
    return splitter


class Window(QMainWindow):
    _woken = Signal()

    def __init__(self) -> None:
        super().__init__()
        theme.apply(theme.mode)
        self.setAcceptDrops(True)
        workspace = self.workspace = Workspace(self._woken.emit)
        self.files, self.banner = Files(workspace, self), Banner(workspace.messages)
        self.data, self.runs = DataPanel(workspace), RunsPanel(workspace)
        self.method, self.inspector = MethodPanel(workspace), Inspector(workspace)
        self.tabs, self.training, self.strip = (
            Tabs(workspace),
            TrainingView(workspace),
            Strip(workspace),
        )
        self.figure = FigurePanel(
            workspace,
            self.tabs.currentWidget,
            {
                "The speech strip": lambda: self.strip.scene,
                **{f"Curve {at + 1}": partial(self.training.scene, at) for at in range(3)},
                "The selection's spectrum": lambda: self.inspector.shown.shape,
                "The selection's classes": lambda: self.inspector.shown.shares,
            },
        )
        bench = column(self.tabs, self.training)
        bench.setStretch(0, 1)
        self.start, self._bench = self._start_page(), boxed(bench)
        self._centre = QStackedWidget()
        for page in (self.start, self._bench):
            self._centre.addWidget(page)
        centre = column(self.banner, self._centre)
        centre.setStretch(1, 1)
        self._left = _split(_DOWN, {self.data: 300, self.runs: 290})
        self._right = _split(_DOWN, {self.method: 380, self.figure: 190, self.inspector: 250})
        upper = _split(_ACROSS, {self._left: 240, boxed(centre): 900, self._right: 270})
        self.setCentralWidget(_split(_DOWN, {upper: 670, self.strip: 240}))
        self.toast = Toast(workspace.messages, self._centre)
        self.setStatusBar(JobsBar(workspace))
        build_menus(self)
        self.resize(self.screen().availableSize().boundedTo(QSize(1440, 960)))
        self.lecture_mode = self._closed = self._started = False
        self._timer = QTimer(self, interval=_TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(workspace.tick)
        self._woken.connect(self._poll, Qt.ConnectionType.QueuedConnection)
        self.strip.trail_moved.connect(lambda: self.tabs.show_trail(self.strip.trail))
        self.tabs.currentChanged.connect(self._arrange)
        workspace.document.changed.connect(self._show_title)
        workspace.document.replaced.connect(self._project_replaced)
        for event in (workspace.data.changed, workspace.runs.chosen):
            event.connect(self._show_work)
        self._show_title()

    def show_error(self, error: BaseException) -> None:
        """For any exception that reaches the event loop."""
        while isinstance(error, EmitLoopError) and error.__cause__ is not None:
            error = error.__cause__
        if isinstance(error, InputError):
            self.workspace.messages.fail("error", str(error))
            return
        report = (
            f"Phonotope {__version__}, {platform.platform()}, Python {platform.python_version()}\n"
        )
        report += "".join(traceback.format_exception(error))
        text = f"Something went wrong in Phonotope ({error!r}). The project is still usable."
        if getattr(self.workspace.messages.shown.get("fault"), "report", "") != report:
            self.workspace.messages.put("fault", Message(text, error=True, report=report))

    def show_start(self) -> None:
        self._centre.setCurrentWidget(self.start)

    def show_tab(self, title: str) -> None:
        self._centre.setCurrentWidget(self._bench)
        self.tabs.show_page(title)
        self._arrange()

    def toggle_lecture_mode(self) -> None:
        """Large text, and nothing but the view and its controls."""
        self.lecture_mode = not self.lecture_mode
        font = QFont(QApplication.font())
        font.setPointSizeF(font.pointSizeF() * (_LECTURE_ZOOM if self.lecture_mode else 1))
        self._bench.setFont(font)
        for part in (self._left, self._right, self.menuBar()):
            part.setVisible(not self.lecture_mode)
        self._arrange()
        if self.lecture_mode:
            self.workspace.messages.say("lecture", "F5 leaves the lecture mode.")
            QTimer.singleShot(2500, self, partial(self.workspace.messages.clear, "lecture"))
        else:
            self.workspace.messages.clear("lecture")

    def _start_page(self) -> StartPage:
        own: Entries = {
            "Open a folder…": (
                "Recordings, with their labels and speakers",
                self.files.open_folder,
            ),
            "Open files…": ("Recordings, a table, a model or a project", self.files.open_files),
            "Speak into a model": ("The Live tab", partial(self.show_tab, "Live")),
        }
        demos = {
            "The curse of dimensionality": (
                "Distances as dimensions grow",
                partial(self.show_tab, "Dimensions"),
            ),
            "Paint your own points": (
                "Draw data, then watch a method learn it",
                partial(self.show_tab, "Paint"),
            ),
        }
        return StartPage(self.workspace, own, demos, self.files.open)

    def _poll(self) -> None:
        if not self._closed:
            self.workspace.poll()

    def _show_work(self) -> None:
        if self.workspace.data.paths or self.workspace.runs.current:
            self._centre.setCurrentWidget(self._bench)
        self._arrange()

    def _arrange(self) -> None:
        """Each part is shown only where it has a use."""
        title = self.tabs.title if self._centre.currentWidget() is self._bench else ""
        self.training.setVisible(title in ("Map", "Codebook", "Paint"))
        speech = self.workspace.data.opened.table is None and title not in (
            "Live",
            "Dimensions",
            "Paint",
        )
        self.strip.setVisible(
            (speech and not self.lecture_mode) or self.workspace.recorder.capture is not None
        )

    def _project_replaced(self) -> None:
        if not self.workspace.project.paths and not self.workspace.runs.every:
            self.show_start()

    def _show_title(self) -> None:
        path = self.workspace.project.path
        self.setWindowTitle(
            f"{(path.stem if path else 'Untitled').replace('[*]', '[*][*]')}[*] – Phonotope"
        )
        self.setWindowModified(self.workspace.document.unsaved)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._started:
            self._started = True
            QTimer.singleShot(0, self, self.workspace.start)
            self._timer.start()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        QTimer.singleShot(0, self, partial(self.files.open, paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self.workspace.saver.poll(wait=True)
            self.files.when_safe(self.shut)
        event.setAccepted(self._closed)

    def shut(self) -> None:
        """End the workers and close, without asking."""
        if not self._closed:
            self._closed = True
            self._timer.stop()
            self.tabs.live.listening.close()
            self.strip.shut()
            self.workspace.close()
            QTimer.singleShot(0, self, self.close)
