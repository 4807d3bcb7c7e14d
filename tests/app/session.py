"""Works the window's state as a user would, with no Qt and no worker processes.

Most behaviour is tested this way, since it is several times as quick as a window. Jobs are still
pickled, and still run beside the test, but on threads of a process that has loaded everything.
"""

import pickle
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

from phonotope.charts import catalogue
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.jobs.control import JobControl
from phonotope.jobs.process import JobOutcome, pickled
from phonotope_app.state import commands
from phonotope_app.state.opening import open_paths
from phonotope_app.state.tabs import TabFollower
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.state import StripState
from tests.helpers import blobs

_PATIENCE_SECONDS = 200


class ThreadConnection:
    """Stands in for a worker's process and its pipe. It cannot be killed, only told to stop."""

    def __init__(self, low_priority, wake):
        self.replies, self.ended = deque(), False
        self._wake, self._control, self._command = wake, JobControl(), None
        self._thread, self._replying = ThreadPoolExecutor(1), threading.Lock()

    @property
    def alive(self):
        return not self.ended

    def send(self, command, call=None):
        self._command = command
        with self._replying:
            if call is None:
                self.replies.append((self._control.take_status(command), None))
            else:
                self._control.begin(command)
                self._thread.submit(self._run, pickled(call))

    def close(self):
        self.ended = True
        if self._command is not None:
            self._control.take_status(replace(self._command, stop=True))
        self._thread.shutdown()

    def _run(self, call):
        try:
            work, *arguments = pickle.loads(call)
            outcome = JobOutcome("done", pickle.loads(pickled(work(self._control, *arguments))))
        except BaseException as error:
            outcome = JobOutcome.of_error(error)
        with self._replying:
            self.replies.append((self._control.take_status(), outcome))
        self._wake()


class Session:
    def __init__(self):
        self._woken = threading.Event()
        self.paths_to_choose = []
        """The answers to the next requests for a file or a folder."""
        workspace = Workspace(self._woken.set, lambda folder: str(self.paths_to_choose.pop(0)))
        self.workspace, self.runs, self.data = workspace, workspace.runs, workspace.data
        self.settings, self.layout = workspace.settings, workspace.layout
        self._tabs = TabFollower(workspace)
        self.confirmations = []
        workspace.messages.confirmed.connect(self._confirmed)
        commands.add_example_actions(workspace)
        commands.add_commands(workspace)
        self._closed = False

    @cached_property
    def strip(self):
        """The speech strip's state. Ask for it before the data is opened."""
        return StripState(self.workspace)

    @property
    def messages(self):
        shown = self.workspace.messages.shown.values()
        return " ".join(message.text + message.report for message in shown)

    def close(self):
        if not self._closed:
            self._closed = True
            if "strip" in vars(self):
                self.strip.close()
            self.workspace.close()

    def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        self.workspace.tick()
        while not condition():
            assert time.monotonic() < deadline, f"It never happened. {self.messages}"
            self._woken.wait(0.01)
            self._woken.clear()
            self.workspace.tick()

    def settle(self):
        """Until every job that is not paused has ended. A replay is skipped."""
        workspace = self.workspace

        def quiet():
            if self.runs.timeline.playing:
                workspace.transport.stop()
            waiting = all(job.command.paused and job.snapshot for job in workspace.queue.jobs)
            return waiting and workspace.viewer.idle and workspace.saver.idle

        self.until(quiet)
        faults = [message for message in workspace.messages.shown.values() if message.report]
        assert not faults, self.messages

    def open(self, *paths):
        open_paths(self.workspace, list(map(str, paths)))
        self.settle()

    def save(self, path):
        self.workspace.document.save(path)
        self.settle()

    def open_project(self, path):
        self.workspace.document.open(path)
        self.settle()

    def command(self, title):
        """Give a command by its title in the menus, and wait for what it starts."""
        action = next(action for action in self.workspace.actions if action.state.title == title)
        assert action.state.enabled, title
        action.trigger()
        self.settle()

    def press(self, name):
        """Press the button of a message."""
        messages = self.workspace.messages
        topic = next(topic for topic, shown in messages.shown.items() if name in shown.actions)
        action = messages.shown[topic].actions[name]
        messages.clear(topic)
        action()
        self.settle()

    def fill(self, method, **values):
        """Choose a method with its defaults, and set its parameters and the run's fields."""
        settings = self.settings
        self.workspace.choose_method(method)
        settings.choose_preset(None)
        names = {param.name for param in settings.method.params}
        params = {name: value for name, value in values.items() if name in names}
        fields = {name: value for name, value in values.items() if name not in names}
        settings.edit("settings", params=params, run_fields={**settings.run_fields, **fields})

    def train(self, method, **values):
        self.fill(method, **values)
        self.command("Train")
        assert self.runs.current.model is not None, self.messages
        return self.runs.current

    def view(self, work, *arguments):
        """What the view server's `work(run_data, view_state, *arguments)` gives for this moment."""
        results, context = [], self.workspace.shown_run()
        call = work, self.runs.view_state, *arguments
        self.workspace.viewer.ask("test", context, results.append, *call)
        self.settle()
        assert results, self.messages
        return results[0]

    def chart(self, tab, title="", **options):
        """The `catalogue.Drawn` that this tab would show."""
        return self.view(catalogue.draw, tab, title, options)

    def _confirmed(self, message):
        self.confirmations.append(message)


def with_notes(data, recording, tier):
    return with_edited_tiers(data.annotations, data.opened.files, "notes", {recording: tier})


def write_table(path, names="abc", rows=90):
    X, y = blobs(rows, 2, spread=8)
    X += rows / 1000  # So that two tables have no row in common.
    lines = (f"{a:.4f},{b:.4f},{names[code]}" for (a, b), code in zip(X, y, strict=True))
    path.write_text("\n".join(["x,y,class", *lines]))
    return path
