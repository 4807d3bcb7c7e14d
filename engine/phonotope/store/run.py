"""One run as a project keeps it."""

import uuid
from dataclasses import dataclass, field

from phonotope.model import Model
from phonotope.snapshot import Snapshot
from phonotope.spec import RunSpec
from phonotope.stage import Stage


@dataclass(eq=False, kw_only=True)
class Run:
    spec: RunSpec
    name: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    note: str = ""
    model: Model | None = None
    history: list[Snapshot] = field(default_factory=list)
    """Thinned to a memory budget; the first and the last are always there."""
    curves: list[Snapshot] = field(default_factory=list)
    """Snapshots without their arrays, and so many more of them."""
    before: tuple[Stage, ...] = ()
    """The scaler and projection that lead to the space of the snapshots."""
    classes: tuple[str, ...] = ()
    error: str = ""
