"""The window: lays the panels and views out around one workspace."""

import logging
import traceback
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any

from psygnal import EmitLoopError
from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QFont, QKeyEvent, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QMainWindow,
    QStackedWidget,
    QTreeWidget,
    QWidget,
)

from phonotope.errors import InputError
from phonotope.store.run import Run
from phonotope_app.charts.views.curves import MAX_CURVES
from phonotope_app.datasets.views.data_panel import DataPanel
from phonotope_app.labelling.views.label_commands import LabelCommands
from phonotope_app.lessons import lesson_commands
from phonotope_app.lessons.course import Course
from phonotope_app.main_window import file_commands, help
from phonotope_app.main_window.files import Files
from phonotope_app.main_window.menus import Menus
from phonotope_app.main_window.notices import Banner, Toast
from phonotope_app.main_window.side_panel import SidePanel
from phonotope_app.main_window.start_page import StartPage
from phonotope_app.main_window.status_bar import JobsBar
from phonotope_app.main_window.tabs import PAGES, Tabs
from phonotope_app.main_window.toolbar import Toolbar
from phonotope_app.state import commands
from phonotope_app.state.layout import Panel
from phonotope_app.state.messages import Message
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.views.strip import Strip
from phonotope_app.training.views.runs_panel import RunsPanel
from phonotope_app.widgets.collector import Collector
from phonotope_app.widgets.dialogs import ask_open_path
from phonotope_app.widgets.splitter import Splitter
from phonotope_app.widgets.theme import theme

_TICK_MILLISECONDS = 16
_PRESENTER_ZOOM = 1.4
_FIRST_SIZE = QSize(1600, 1000)
_FRAME = QSize(20, 60)
"""More than any window manager adds for its title bar and borders."""

_log = logging.getLogger(__name__)


class MainWindow(QMainWindow):
    """The window around a workspace. Its timer makes the workspace collect the workers' results."""

    _woken = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._collector = Collector(self)
        self._closed = self._started = self._presented = False
        self._scaled = 1.0, 0
        workspace = self.workspace = Workspace(self._woken.emit, partial(ask_open_path, self))
        theme.apply(workspace.layout.preferences.theme)
        self.files = Files(workspace, self, lambda: self.tabs.front)
        file_commands.add_file_actions(workspace, self.files)
        commands.add_commands(workspace)
        file_commands.add_dataset_and_run_actions(workspace, self.files)
        self.course = Course(workspace)
        self.lesson_page: Any = None
        """It is built for the first lesson."""
        lesson_commands.add_lesson_actions(workspace, self.course)
        self._build_panels()
        self._add_window_actions()
        self._build_bars()
        self.setAcceptDrops(True)
        if not self.restoreGeometry(workspace.layout.preferences.geometry):
            self.resize((self.screen().availableSize() - _FRAME).boundedTo(_FIRST_SIZE))
        self._timer = QTimer(self, interval=_TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(workspace.tick)
        self._woken.connect(self._poll, Qt.ConnectionType.QueuedConnection)
        self.strip.state.trail_moved.connect(lambda: self.tabs.show_trail(self.strip.state.trail))
        workspace.document.changed.connect(self._show_title)
        self.course.listening_wanted.connect(self._listen_for_lesson)
        self.course.opened.connect(self._stop_listening_in_lesson)
        for signal in (
            workspace.layout.changed,
            workspace.data.changed,
            workspace.data.list_changed,
            workspace.data.recording_changed,
            workspace.runs.changed,
            workspace.recorder.changed,
            self.course.opened,
        ):
            signal.connect(self._arrange)
        self._show_title()
        self._arrange()

    @cached_property
    def figure(self) -> Any:
        """The dialog that exports figures."""
        others = {
            "The speech strip": lambda: self.strip.scene,
            **{
                f"Curve {i + 1}": partial(self.tabs.summary.curves.scene, i)
                for i in range(MAX_CURVES)
            },
            "The selection's spectrum": lambda: self.side.inspector.shown.spectrum,
            "The selection's classes": lambda: self.side.inspector.shown.classes,
        }
        kind = resolve_name("phonotope_app.charts.views.figure_dialog:FigureDialog")
        return kind(self.workspace, lambda: self.tabs.front, others, self)

    def show_fitted(self) -> None:
        """At a first start on a small screen, it is maximised so as to use all of the room."""
        is_first_start = not self.workspace.layout.preferences.geometry
        if is_first_start and self.height() < _FIRST_SIZE.height():
            self.showMaximized()
        else:
            self.show()

    def show_error(self, error: BaseException) -> None:
        """For any exception that reaches the event loop."""
        while isinstance(error, EmitLoopError) and error.__cause__ is not None:
            error = error.__cause__
        if isinstance(error, InputError):
            self.workspace.messages.fail("error", str(error))
            return
        report = f"{help.system_summary()}\n{''.join(traceback.format_exception(error))}"
        text = f"Something went wrong in Phonotope ({error!r}). The project is still usable."
        if getattr(self.workspace.messages.shown.get("fault"), "report", "") != report:
            _log.error("An unexpected error", exc_info=error)
            self.workspace.messages.put("fault", Message(text, error=True, report=report))

    def shut(self) -> None:
        """End the workers and close, without asking."""
        if not self._closed:
            self._closed = True
            self._timer.stop()
            self._fill_screen(False)
            self.workspace.layout.preferences.geometry = bytes(self.saveGeometry().data())
            self.workspace.layout.save()
            if live := self.tabs.built.get("Live"):
                live.listening.close()
            self.strip.shut()
            self.labels.labelling.worker.close()
            if self.lesson_page is not None:
                self.lesson_page.shut()
            self.workspace.close()
            QTimer.singleShot(0, self, self.close)
        self._collector.close()

    def _build_panels(self) -> None:
        self._has_lists = False
        workspace, layout = self.workspace, self.workspace.layout
        self.data, self.runs = DataPanel(workspace), RunsPanel(workspace)
        self.tabs, self.strip, self.side = Tabs(workspace), Strip(workspace), SidePanel(workspace)
        self.labels = self.tabs.subjects["Label"] = LabelCommands(workspace, self.strip, self)
        self.side.inspector.add_under_title(self.labels.name_panel)
        self.data.add_next_step(self.labels.align_button)
        self._centre = QStackedWidget()
        self._centre.addWidget(self.tabs)
        self.banner = Banner(workspace.messages, self._centre)
        self.toast = Toast(workspace.messages, self._centre)
        down, across = Qt.Orientation.Vertical, Qt.Orientation.Horizontal
        left = Splitter(down, layout, {"data": self.data, None: self.runs})
        middle = Splitter(down, layout, {None: self._centre, "strip": self.strip})
        self.setCentralWidget(
            Splitter(across, layout, {"left": left, None: middle, "right": self.side})
        )
        self._panels: dict[Panel, QWidget] = {"left": left, "right": self.side, "strip": self.strip}

    def _add_window_actions(self) -> None:
        workspace, layout = self.workspace, self.workspace.layout
        add = workspace.actions.section(
            "File/Export", "figure", enabled=lambda: not layout.on_start_page
        )
        add(
            "export.figure",
            "Export a figure…",
            lambda: self.figure.show(),
            "Save a view as PDF, SVG or PNG, or the training as a GIF",
            "Ctrl+Shift+E",
            "image-outline",
        )
        add(
            "export.copy",
            "Copy the figure",
            lambda: self.figure.to_clipboard(),
            "Put the view on the clipboard, as it would be exported",
            "Ctrl+Shift+C",
            "content-copy",
        )
        workspace.actions.section("File", "quit")(
            "file.quit", "Quit", self.close, "Close the window", "Ctrl+Q"
        )
        add = workspace.actions.section("Run", "edit", enabled=self.runs.list.selectedItems)
        add(
            "run.rename",
            "Rename the run",
            self.runs.list.rename,
            "Give this run a name of your own",
            "F2",
            "pencil-outline",
            menu="",
        )
        add = workspace.actions.section("View/Panels", "focus")
        add(
            "view.next_panel",
            "Go to the next panel",
            self._focus_next_panel,
            "Move the keyboard's focus from panel to panel",
            "F6",
        )
        add = workspace.actions.section("Help", "help")
        add(
            "help.manual",
            "Manual",
            partial(help.open_manual, workspace),
            "How to use Phonotope",
            "F1",
            "book-open-outline",
        )
        add(
            "help.search",
            "Search commands",
            lambda: self.toolbar.search.setFocus(),
            "Find any command by a few letters of its name",
            "Ctrl+K; Ctrl+Shift+P",
            "magnify",
        )
        add(
            "help.shortcuts",
            "Keyboard shortcuts",
            partial(help.show_shortcuts, self, workspace.actions),
            "Every command that has a key",
            "Ctrl+/",
            "keyboard-outline",
        )
        add(
            "help.log",
            "Show the log",
            partial(help.show_log, self),
            "What Phonotope has done, for a report of a fault",
            icon="text-box-outline",
        )
        add(
            "help.about",
            "About Phonotope",
            partial(help.show_about, self),
            "The version and the licence",
            icon="information-outline",
        )

    def _build_bars(self) -> None:
        menus = self.menus = Menus(self, self.workspace.actions)
        examples, lessons = menus["File/Examples"], menus[lesson_commands.CHOICE_MENU]
        recent = menus.recent(self.files.open)
        self.start = StartPage(
            self.workspace.actions, examples=examples, lessons=lessons, recent=recent
        )
        self._centre.addWidget(self.start)
        opening = menus.popup(("file.open_folder", "file.open", "view.start"))
        for menu in (recent, examples, lessons):
            opening.addMenu(menu)
        self.addToolBar(toolbar := Toolbar(self.workspace, opening, menus["File/Export"]))
        self.toolbar = toolbar
        self._jobs_bar = JobsBar(self.workspace, self._microphone_is_on)
        self.setStatusBar(self._jobs_bar)
        of_data = "options", "read_again", "extend", "confirm_speakers", "rename", "remove"
        self.data.list.addActions([menus.items[f"data.{name}"] for name in of_data])
        of_run = "rename", "clone", "score", "python", "command", "delete"
        self.runs.list.addActions([menus.items[f"run.{name}"] for name in of_run])

    def _listen_for_lesson(self, run: Run, title: str) -> None:
        self.workspace.layout.show_tab("Live")
        self.tabs.page("Live").listen_with(run, title)

    def _stop_listening_in_lesson(self) -> None:
        """A lesson hides Live, and with it every sign that the microphone is on."""
        if self.course.lesson is not None and "Live" in self.tabs.built:
            self.tabs.built["Live"].listening.stop()

    def _microphone_is_on(self) -> bool:
        live = self.tabs.built.get("Live")
        return self.workspace.recorder.capture is not None or bool(
            live and live.listening.capture and not live.listening.file
        )

    def _arrange(self) -> None:
        """Each panel is shown only where it is wanted and has something to show."""
        workspace, layout = self.workspace, self.workspace.layout
        recording = workspace.recorder.capture is not None
        if layout.on_start_page and self.start.isVisible() and recording:
            layout.show_tab("Map")
        theme.apply(layout.preferences.theme)
        teaching = self.course.lesson is not None
        if teaching and self.lesson_page is None:
            kind = resolve_name("phonotope_app.lessons.views.lesson_page:LessonPage")
            self.lesson_page = kind(workspace, self.course)
            self._centre.addWidget(self.lesson_page)
        project_page = self.start if layout.on_start_page else self.tabs
        self._centre.setCurrentWidget(self.lesson_page if teaching else project_page)
        self.banner.raise_()
        self.toast.raise_()
        working = not (layout.on_start_page or teaching)
        filled = bool(workspace.data.every or workspace.runs.every)
        # A table's row may have a recording too.
        speech = bool(workspace.data.corpus or workspace.data.recording) and PAGES[layout.tab].strip
        can_train = (filled or layout.tab == "Paint") and layout.tab != "Live"
        if layout.tab != "Live":  # Or teaching a language would open a panel in mid-demonstration.
            self._has_lists = filled
        useful = {"left": self._has_lists, "right": can_train, "strip": speech}
        for name, panel in self._panels.items():
            wanted = working and useful[name] and layout.shows(name)
            wanted &= name == "strip" or not layout.presenting
            panel.setVisible(wanted or (name == "strip" and recording))
        self.menuBar().setVisible(not layout.presenting)
        training = working and layout.tab != "Live"
        self.toolbar.arrange(
            training=training, start_page=layout.on_start_page, lesson_waits=self.course.interrupted
        )
        self._jobs_bar.offers_stop = not (training or teaching)
        self.toolbar.setVisible(not teaching)
        self.statusBar().setVisible(not layout.presenting or recording)
        self._fill_screen(layout.presenting)
        self._scale_text(_PRESENTER_ZOOM if layout.presenting else 1)

    def _scale_text(self, zoom: float) -> None:
        """Under a style sheet, a font reaches only the widgets that exist when it is set."""
        if (scaled := (zoom, len(self.tabs.built) if zoom != 1 else 0)) != self._scaled:
            self._scaled, size = scaled, zoom * QApplication.font().pointSizeF()
            (font := QFont(QApplication.font())).setPointSizeF(size)
            self.tabs.setFont(QApplication.font())
            self.tabs.setFont(font)
            # Its scores and curves are made anew for each run.
            self.tabs.summary.setStyleSheet(f"* {{ font-size: {size}pt; }}" if zoom != 1 else "")

    def _fill_screen(self, wanted: bool) -> None:
        """Only when presenter mode begins or ends, so a full screen of the user's own stays."""
        if wanted != self._presented and wanted != self.isFullScreen():
            self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        self._presented = wanted

    def _focus_next_panel(self) -> None:
        parts: list[QWidget] = [
            self.toolbar,
            self.data,
            self.runs,
            self._centre,
            self.strip,
            self.side,
        ]
        parts = [each for each in parts if each.isVisible()]
        focused = self.focusWidget()
        index = next(
            (i for i, each in enumerate(parts) if focused and each.isAncestorOf(focused)), -1
        )
        for part in parts[index + 1 :] + parts[: index + 1]:
            for each in part.findChildren(QWidget):
                takes_focus = each.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
                if takes_focus and each.isVisible() and each.isEnabled():
                    each.setFocus(Qt.FocusReason.TabFocusReason)
                    return

    def _poll(self) -> None:
        if not self._closed:
            self.workspace.poll()

    def _show_title(self) -> None:
        path = self.workspace.project.path
        name = (path.stem if path else "Untitled").replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] – Phonotope")
        self.setWindowModified(self.workspace.unsaved)

    def event(self, event: QEvent) -> bool:
        # Space plays sound, except on a control that the keyboard works with it.
        overridable = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if overridable and event.key() == Qt.Key.Key_Space:  # type: ignore[attr-defined]
            by_keyboard = self.testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
            if by_keyboard and isinstance(
                self.focusWidget(), QAbstractButton | QComboBox | QTreeWidget
            ):
                event.accept()
                return True
        return super().event(event)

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
