"""What a lesson's numbers, pictures and sounds are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.charts.chart import Chart
from phonotope.charts.chart_input import NO_SNAPSHOT, ChartInput
from phonotope.charts.scene import Scene
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.data.sources import open_corpus
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot


@dataclass(eq=False)
class LessonInput(ChartInput):
    """A chart's input, which also knows the steps that led up to it."""

    previous: Snapshot = NO_SNAPSHOT
    """The snapshot before this one."""
    curves: Sequence[Snapshot] = ()
    """The whole run's snapshots that have metrics, without their arrays."""
    recording_stem: str = ""
    index: int = 0
    """Of this snapshot among the run's."""
    tracks: Mapping[str, Floats] = field(default_factory=dict)
    """(snapshots, ...): each of `Lesson.tracks` over the whole run, with NaN where it is absent."""

    @property
    def model(self) -> Model:
        """The finished model."""
        assert self.run.context.model is not None
        return self.run.context.model

    def param(self, name: str) -> Any:
        """The value that the lesson gave a parameter of its method."""
        return self.run.context.spec.params[name]

    def chart(self, name: str) -> Scene:
        """The installed chart of that name, which a lesson's own picture can add to."""
        return registry.find(Chart, name).draw(self)

    @property
    def corpus(self) -> Corpus:
        """The recordings that the lesson's run is shown on."""
        paths = self.run.context.spec.paths
        return self.run.remembered("corpus", lambda: open_corpus(paths, {}))

    @cached_property
    def recording(self) -> Recording:
        """The one that the lesson's setup names."""
        recording = named(self.corpus, self.recording_stem)
        if recording is None:
            raise InputError(f"The lesson's data has no recording {self.recording_stem!r}.")
        return recording


def named(corpus: Corpus, stem: str) -> Recording | None:
    """The first recording whose file has that stem."""
    return next((item for item in corpus.recordings if item.path.stem == stem), None)
