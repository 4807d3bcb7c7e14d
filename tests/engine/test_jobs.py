import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotope.jobs.history import History
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.jobs.training import train
from phonotope.model.snapshot import Snapshot
from phonotope.spec import RunSpec

ENDLESS = RunSpec(method="som", paths=("example:vowels",), params={"epochs": 1_000_000})


@pytest.fixture
def queue():
    yield (made := Queue())
    made.close()


def until(queue, condition):
    while not condition():
        queue.poll()
        time.sleep(0.005)


def test_pause_step_and_stop_keep_the_model_so_far(queue):
    job = Job("run", train, ENDLESS)
    job.pause()
    queue.add(job)
    for step in range(3):
        until(queue, lambda step=step: job.snapshot is not None and job.snapshot.step >= step)
        assert job.snapshot.step == step
        job.step()
    job.pause(False)
    until(queue, lambda: job.snapshot.step > 20)
    job.stop()
    until(queue, lambda: not job.active)
    assert job.result.model.provenance["finished"] is False
    np.testing.assert_equal(job.result.model.prototypes, job.result.history[-1].prototypes)


def test_a_killed_worker_fails_only_its_own_job_and_the_next_runs(queue):
    jobs = [queue.add(Job("run", train, ENDLESS)) for _ in queue.workers]
    following = queue.add(Job("next", train, RunSpec(method="pca", paths=("example:vowels",))))
    until(queue, lambda: all(job.snapshot for job in jobs))
    psutil.Process(queue.workers[0].processes[0]).kill()
    until(queue, lambda: not following.active)
    assert "killed" in jobs[0].error and jobs[1].state == "running" and following.state == "done"


def finished(queue, work):
    job = queue.add(Job("job", work))
    until(queue, lambda: not job.active)
    return job


def test_nothing_waits_for_paused_jobs(queue):
    def wait_while_paused(control):
        control.publish(Snapshot(step=0, progress=0, phase=""), new=True)

    paused = [Job("paused", wait_while_paused) for _ in range(queue.slots)]
    for job in paused:
        job.pause()
        queue.add(job)
    until(queue, lambda: all(job.snapshot for job in paused))
    assert finished(queue, lambda _: 7).result == 7
    assert all(job.active for job in paused)
    for job in paused:
        job.pause(False)
    until(queue, lambda: not any(job.active for job in paused))
    assert len(queue.workers) == queue.slots


@pytest.mark.parametrize("asked, threads", [("3", 3), ("", 4)])
def test_two_jobs_divide_the_cores_unless_the_user_set_the_threads(monkeypatch, asked, threads):
    monkeypatch.setenv("PHONOTOPE_THREADS", asked)
    monkeypatch.setenv("OMP_NUM_THREADS", "8")

    def count_threads(control):
        from phonotope.numerics.kernels.threads import thread_count

        control.report(0, "")
        return thread_count()

    with closing(Queue()) as queue:
        queue.add(Job("other", lambda _: time.sleep(600)))
        job = Job("count", count_threads)
        job.command = replace(job.command, running_jobs=2)
        queue.add(job)
        until(queue, lambda: not job.active)
    assert (job.command.running_jobs, job.result) == (2, threads)


def test_a_service_lasts_as_long_as_its_process(queue):
    def remember(control):
        control.service(list).append(1)
        return len(control.service(list))

    assert [finished(queue, remember).result for _ in range(2)] == [1, 2]
    psutil.Process(*queue.workers[0].processes).kill()
    until(queue, lambda: not queue.workers[0].alive)
    assert finished(queue, remember).result == 1


@pytest.mark.parametrize(
    "work, cause, faulty",
    [
        (lambda _: bytearray(1 << 60), "out of memory", False),
        (lambda _: 1 / 0, "ZeroDivision", True),
        (lambda _: threading.Lock(), "cannot pickle", True),
    ],
)
def test_a_failure_gives_its_cause(queue, work, cause, faulty):
    job = queue.add(Job("odd", work))
    until(queue, lambda: not job.active)
    assert cause in job.error and bool(job.trace) == faulty


def test_a_second_stop_ends_a_job_that_does_not_listen(queue):
    job = queue.add(Job("deaf", lambda _: time.sleep(600)))
    job.stop()
    job.stop()
    until(queue, lambda: not job.active)
    assert job.state == "stopped"


def test_no_worker_outlives_a_killed_parent():
    code = (
        "import time; from phonotope.jobs.queue import Job, Queue\n"
        "queue = Queue()\n"
        "job = queue.add(Job('a', lambda c: (c.send_partial(1), time.sleep(600))))\n"
        "while job.active and not job.partial_results: queue.poll(); time.sleep(0.01)\n"
        "print(job.state, flush=True); time.sleep(600)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        state = parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert children and state.strip() == b"running"
    while children := [
        each
        for each in children
        if psutil.pid_exists(each.pid) and each.status() != psutil.STATUS_ZOMBIE
    ]:
        time.sleep(0.05)


@pytest.mark.skipif(os.name == "nt", reason="The memory cap is set through POSIX's limits")
def test_a_run_that_cannot_fit_is_refused_before_it_starts(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((50, 5000), dtype=np.float32))
    code = (
        "import resource as r; r.setrlimit(r.RLIMIT_AS, (2 << 30,) * 2); from "
        "phonotope_app.cli import main; main()"
    )
    words = ["train", "som", tmp_path / "a.npy", "--set", "shape=200x200", "-o", tmp_path / "m.npz"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert "needs about" in done.stderr and "Traceback" not in done.stderr


@given(count=st.integers(1, 500))
def test_a_history_is_thinned_evenly_and_keeps_its_ends(count):
    history = History(20)
    for step in range(count):
        history.add(Snapshot(step=step, progress=0, phase=""))
    steps = [each.step for each in history.snapshots]
    assert (steps[0], steps[-1]) == (0, count - 1) and min(count, 10) <= len(steps) <= 20
    assert len(set(np.diff(steps[:-1]))) <= 1


def test_a_worker_that_used_joblib_leaves_no_warning_at_exit():
    code = (
        "import time, joblib; from phonotope.jobs.queue import Job, Queue\n"
        "queue = Queue()\n"
        "job = queue.add(Job('a', lambda c: joblib.Parallel(2)([joblib.delayed(abs)(-1)])))\n"
        "while job.active: queue.poll(); time.sleep(0.01)\n"
        "print(job.result); queue.close()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[1]", "")
