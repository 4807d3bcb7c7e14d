"""The contract of a method that learns from recordings, not from rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from phonotope.base.arrays import Report
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.frontend import Features
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Answer, Stage

if TYPE_CHECKING:
    from phonotope.model.model import Model


class Pipeline(ABC):
    """Inherit a `@parameters` class and this one. It composes learners and scales for them."""

    answer: ClassVar[Answer]

    classes: tuple[str, ...] = ()
    start: "Model | None" = None
    """For a pipeline that gives a verdict: its earlier model, to add the data's classes to."""

    @abstractmethod
    def steps(
        self, corpus: Corpus, *, features: Features, label: str | None, report: Report
    ) -> Iterator[Snapshot]:
        """Learn from the training recordings. `report` is for work between snapshots."""

    @abstractmethod
    def stages(self) -> list[Stage]:
        """The model so far, from unscaled frames on; empty while there is none."""
