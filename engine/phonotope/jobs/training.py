"""Training as a job."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import unreported
from phonotope.base.descriptors import Method
from phonotope.jobs.control import Control, Stopped
from phonotope.jobs.history import History, curve_point, is_new
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Stage
from phonotope.spec import RunSpec
from phonotope.store.run import Run

MAX_CURVE_POINTS = 2000


@dataclass(frozen=True)
class RunSetup:
    """Sent before the first snapshot: the preprocessing and classes that its arrays refer to."""

    preprocessing: tuple[Stage, ...]
    classes: tuple[str, ...]


def warm_up(control: Control, method: str) -> None:
    """Import and compile what the first run would otherwise wait for."""
    control.watch_compiler()
    resolve_name("phonotope.training.runner")
    registry.find(Method, method).load()
    resolve_name("phonotope.numerics.search.nearest:nearest")(np.zeros((1, 1)), np.zeros((1, 1)))


def train(control: Control, spec: RunSpec) -> Run:
    """Send a RunSetup, then the points of the curves. If stopped, return the model so far."""
    from phonotope.training.runner import Runner

    control.watch_compiler()
    runner, setup = Runner(spec, control.report), None
    history, curves = History(), History(MAX_CURVE_POINTS)
    last: Snapshot | None = None
    model = None
    with suppress(Stopped):
        for snapshot in runner.steps():
            if setup is None or setup.classes != runner.classes:
                control.send_partial(setup := RunSetup(tuple(runner.preprocessing), runner.classes))
            if new := is_new(snapshot, last):
                history.add(last := snapshot)
                if snapshot.metrics:
                    curves.add(point := curve_point(snapshot))
                    control.send_partial(point)
            control.show(snapshot, new=new)
        model = runner.model()
    if model is None:
        runner.report = unreported
        if runner.last is None or not runner.learner.stages():
            raise Stopped
        model = runner.model()
    run = Run(spec=runner.pinned_spec, name="", model=model, history=history.snapshots)
    preprocessing = tuple(runner.preprocessing)
    return replace(
        run, curves=curves.snapshots, preprocessing=preprocessing, classes=runner.classes
    )
