"""Runs a job for the window, and reports its failure."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from phonotope.data.frontend import Features
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope_app.state import tasks
from phonotope_app.state.messages import Message, Messages

ChoosePath = Callable[[bool], str]
"""Asks the user for a folder (True) or a file (False); the answer is empty if they cancel."""


class Background:
    def __init__(self, queue: Queue, messages: Messages, choose_path: ChoosePath) -> None:
        self._queue = queue
        self._messages = messages
        self._choose_path = choose_path

    def run(self, job: Job, then: Callable[[Any], object] = lambda _: None) -> Job:
        """`then` gets the result, if the job succeeds."""

        def ended() -> None:
            self._messages.job_failed("job", job)
            if job.state == "done":
                then(job.result)

        job.on_end = ended
        self._messages.clear("job")
        return self._queue.add(job)

    def with_weights(self, features: Features | None, then: Callable[[], object]) -> None:
        """Call `then`, once any download that the front end needs is agreed to and done."""
        if features is None or (weights := features.missing_weights()) is None:
            then()
            return

        def fetch(from_folder: bool) -> None:
            folder = self._choose_path(True) if from_folder else None
            if folder != "":
                call = tasks.fetch_weights, features, folder and Path(folder)
                self.run(Job("Fetching the weights", *call), lambda _: then())

        actions = {"Download": partial(fetch, False), "Use a folder…": partial(fetch, True)}
        text = f"This front end needs {weights.description}. It is fetched only once."
        self._messages.put("weights", Message(text, actions=actions))
