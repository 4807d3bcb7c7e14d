"""Workers for the window's tests, forked from one process that has imported the engine.

A window starts three or four workers, and each new interpreter takes seconds to import numba and
scikit-learn. A forked worker is still a process of its own, with no state from any other test.
"""

import multiprocessing
import os
from types import SimpleNamespace

import psutil

AVAILABLE = "forkserver" in multiprocessing.get_all_start_methods()
_PRELOADED = [
    "pytest",  # A child imports the main script again.
    __name__,
    "joblib.externals.loky.backend.reduction",
    "phonotope.training.runner",
    "phonotope.jobs.process",
    "phonotope.jobs.training",
    "phonotope_app.scenes.view_server",
    "phonotope_app.state.tasks",
    "phonotope_plugins.learners.som.learner",
    "tests.app.warm_numba",
]


def _run(environment, target, args):
    """The fork server's environment is that of the first test, so each brings its own."""
    os.environ.clear()
    os.environ.update(environment)
    target(*args)


def get_context(method):
    """Stands in for loky's function of this name."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    return SimpleNamespace(
        Pipe=context.Pipe,
        Process=lambda target, args: context.Process(
            target=_run, args=(dict(os.environ), target, args)
        ),
    )


def running():
    """The processes that the fork server has started."""
    servers = (each for each in psutil.Process().children() if _is_server(each))
    return {worker for server in servers for worker in server.children()}


def _is_server(process):
    try:
        return any("multiprocessing.forkserver" in word for word in process.cmdline())
    except psutil.Error:
        return False
