"""One run as a project keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method, StageKind
from phonotope.errors import MissingPluginError
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Stage
from phonotope.spec import RunSpec
from phonotope.store.records import new_id


@dataclass(eq=False, kw_only=True)
class Run:
    spec: RunSpec
    name: str
    id: str = field(default_factory=new_id)
    dataset: str | None = None
    """The id of the dataset that it was started on. `spec` keeps that data as it was then."""
    note: str = ""
    model: Model | None = None
    history: Sequence[Snapshot] = field(default_factory=list)
    """Thinned to a memory budget; the first and the last are always there."""
    curves: Sequence[Snapshot] = field(default_factory=list)
    """Snapshots with their metrics alone, of which many more fit in memory."""
    preprocessing: tuple[Stage, ...] = ()
    """The model's first stages, a scaler and a projection, which lead to the snapshots' space."""
    classes: tuple[str, ...] = ()
    error: str = ""

    def missing_plugin(self) -> str:
        """Why this installation cannot use the run, or empty text."""
        try:
            registry.find(Method, self.spec.method)
            for stage in self.model.stages if self.model else ():
                registry.find(StageKind, stage.kind)
            if self.model and self.model.features:
                registry.find(FrontEndKind, self.model.features.name)
        except MissingPluginError as error:
            return str(error)
        return ""
