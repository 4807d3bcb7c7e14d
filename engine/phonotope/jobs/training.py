"""Training as a job."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np

from phonotope import registry
from phonotope.arrays import unreported
from phonotope.jobs.control import Control, Stopped, watch_compiler
from phonotope.jobs.history import History, is_new, point_of
from phonotope.plugin import Method
from phonotope.snapshot import Snapshot
from phonotope.spec import RunSpec
from phonotope.stage import Stage
from phonotope.store.run import Run

MOST_CURVE_POINTS = 2000


@dataclass(frozen=True)
class Setting:
    """Given before the first snapshot: what its arrays mean."""

    before: tuple[Stage, ...]
    classes: tuple[str, ...]


def warm_up(control: Control, method: str) -> None:
    """Load what a run would otherwise wait for."""
    watch_compiler()
    resolve_name("phonotope.runner")
    registry.find(Method, method).load()
    resolve_name("phonotope.kernels.search:nearest")(np.zeros((1, 1)), np.zeros((1, 1)))


def train(control: Control, spec: RunSpec) -> Run:
    """Gives a Setting, then the points of the curves. Stopped, it returns the model so far."""
    from phonotope.runner import Runner

    watch_compiler()
    runner, setting = Runner(spec, control.report), None
    history, curves = History(), History(MOST_CURVE_POINTS)
    last: Snapshot | None = None
    model = None
    with suppress(Stopped):
        for snapshot in runner.steps():
            if setting is None or setting.classes != runner.classes:
                control.give(setting := Setting(tuple(runner.before), runner.classes))
            if new := is_new(snapshot, last):
                history.add(last := snapshot)
                if snapshot.metrics:
                    curves.add(point := point_of(snapshot))
                    control.give(point)
            control.show(snapshot, new=new)
        model = runner.model()
    if model is None:
        runner.report = unreported
        if runner.last is None or not runner.learner.stages():
            raise Stopped
        model = runner.model()
    run = Run(spec=spec, name="", model=model, history=history.snapshots, curves=curves.snapshots)
    return replace(run, before=tuple(runner.before), classes=runner.classes)
