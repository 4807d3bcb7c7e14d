"""Jobs wait their turn for a few workers, which divide the cores among them."""

import os
from collections.abc import Callable
from dataclasses import replace

from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker


class Queue:
    """Runs at most `slots` jobs at once. Call `poll` often, from the thread that adds jobs.

    A paused job keeps its process but takes up no slot, so nothing ever waits for it.
    """

    def __init__(self, wake: Callable[[], None] = lambda: None) -> None:
        self.slots = min(4, max(2, (os.cpu_count() or 1) // 4))
        self._wake = wake
        self.workers = [self._new_worker() for _ in range(self.slots)]
        self._waiting: list[Job] = []

    @property
    def jobs(self) -> list[Job]:
        """Running jobs, then waiting ones. Untitled jobs, which warm a worker up, are left out."""
        every = [*(worker.job for worker in self.workers), *self._waiting]
        return [job for job in every if job is not None and job.title]

    def add(self, job: Job) -> Job:
        self._waiting.insert(0 if job.urgent else len(self._waiting), job)
        self._schedule()
        return job

    def poll(self, *, ask: bool = True) -> None:
        """Bring every job up to date, and if `ask`, request their next statuses."""
        for job in [job for job in self._waiting if job.command.stop]:
            self._waiting.remove(job)
            job.state = "stopped"
            job.on_end()
        for worker in list(self.workers):
            worker.poll(ask=ask)
        self._schedule()

    def close(self) -> None:
        self._waiting.clear()
        for worker in self.workers:
            worker.close()

    def _new_worker(self) -> Worker:
        return Worker(low_priority=True, wake=self._wake)

    def _unpaused_jobs(self) -> list[Job]:
        return [
            worker.job for worker in self.workers if worker.job and not worker.job.command.paused
        ]

    def _schedule(self) -> None:
        while self._waiting:
            running = self._unpaused_jobs()
            if len(running) >= self.slots and not self._waiting[0].urgent:
                break
            idle = [worker for worker in self.workers if worker.job is None]
            warm = [worker for worker in idle if worker.alive]
            warming_up = any(not job.title for job in running)
            if self._waiting[0].waits_for_warm and warming_up and not warm:
                break
            if not idle:
                idle.append(self._new_worker())
                self.workers += idle
            (warm or idle)[0].begin(self._waiting.pop(0))
        # Workers that were added beside paused jobs give their memory back.
        free_slots = self.slots - len(running := self._unpaused_jobs())
        for worker in [worker for worker in self.workers if worker.job is None][
            max(0, free_slots) :
        ]:
            worker.close()
            self.workers.remove(worker)
        running = [job for job in running if job.title]
        for job in running:
            job.command = replace(job.command, running_jobs=len(running))
