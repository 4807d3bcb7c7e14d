"""Jobs wait their turn for a few workers, which share the cores."""

import os
from collections.abc import Callable
from dataclasses import replace

from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker

_CORES = os.cpu_count() or 1


class Queue:
    """Call `poll` often, from the thread that adds jobs."""

    def __init__(self, wake: Callable[[], None] = lambda: None) -> None:
        slots = min(4, max(2, _CORES // 4))
        self.workers = [Worker(yielding=True, wake=wake) for _ in range(slots)]
        self._waiting: list[Job] = []

    @property
    def jobs(self) -> list[Job]:
        """Running ones first. Those without a title only warm a worker up."""
        every = [*(worker.job for worker in self.workers), *self._waiting]
        return [job for job in every if job is not None and job.title]

    def add(self, job: Job) -> Job:
        self._waiting.append(job)
        self._begin()
        return job

    def poll(self, *, ask: bool = True) -> None:
        for job in [job for job in self._waiting if job.command.stop]:
            self._waiting.remove(job)
            job.state = "stopped"
            job.on_end()
        for worker in self.workers:
            worker.poll(ask=ask)
        self._begin()

    def close(self) -> None:
        self._waiting.clear()
        for worker in self.workers:
            worker.close()

    def _begin(self) -> None:
        for worker in self.workers:
            warming = worker.job is not None and not worker.job.title
            if warming and self._waiting and self._waiting[0].waits_for_warm:
                break
            if worker.job is None and self._waiting:
                worker.begin(self._waiting.pop(0))
        busy = [job for job in self.jobs if job.state == "running" and not job.command.paused]
        for job in busy:
            threads = max(1, _CORES // len(busy)) if len(busy) > 1 else None
            job.command = replace(job.command, threads=threads)
