"""Training as a job."""

from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import unreported
from phonotope.base.descriptors import Method
from phonotope.jobs.control import JobControl, Stopped
from phonotope.jobs.history import History, curve_point, is_new
from phonotope.model.snapshot import Snapshot
from phonotope.numerics.kernels.optional import defer_compiling
from phonotope.spec import RunSpec
from phonotope.store.run import Run

MAX_CURVE_POINTS = 2000


def warm_up(control: JobControl, method: str) -> None:
    """Import and compile what the first run would otherwise wait for."""
    control.watch_compiler()
    resolve_name("phonotope.training.runner")
    registry.find(Method, method).load()
    resolve_name("phonotope.numerics.search.nearest:nearest")(np.zeros((1, 1)), np.zeros((1, 1)))


def compile_optional_kernels(control: JobControl) -> None:
    """Compile the search's first pass in bytes, by a search that is large enough to use it."""
    rows = np.random.default_rng(0).normal(size=(2048, 64))
    defer_compiling(False)
    try:
        resolve_name("phonotope.numerics.search.nearest:nearest")(rows, rows[:128])
    finally:
        defer_compiling(True)


def train(control: JobControl, spec: RunSpec) -> Run:
    """Train, and return the run. If it is stopped, the run has the model so far.

    The first partial result is a `Run` with only the preprocessing and the classes, which charts
    need in order to interpret snapshots. The later ones are the points of the learning curves.
    """
    from phonotope.training.runner import Runner

    control.watch_compiler()
    runner = Runner(spec, control.report)
    run: Run | None = None
    history, curves = History(), History(MAX_CURVE_POINTS)
    last: Snapshot | None = None
    model = None
    with suppress(Stopped):
        for snapshot in runner.steps():
            if run is None or run.classes != runner.classes:
                preprocessing = tuple(runner.preprocessing)
                run = Run(spec=spec, name="", preprocessing=preprocessing, classes=runner.classes)
                control.send_partial(run)
            new = is_new(snapshot, last)
            if new:
                history.add(last := snapshot)
                if snapshot.metrics:
                    curves.add(point := curve_point(snapshot))
                    control.send_partial(point)
            control.publish(snapshot, new=new)
        model = runner.model()
    if model is None:
        runner.report = unreported
        if runner.last is None or not runner.learner.stages():
            raise Stopped
        model = runner.model()
    assert run is not None
    return replace(
        run,
        spec=runner.pinned_spec,
        model=model,
        history=history.snapshots,
        curves=curves.snapshots,
    )
