"""The service that holds a labelling session in a worker, and the jobs that use it.

Each job carries its source and answers, so a worker that has died is simply replaced. The engine is
imported in the worker and not in the window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from phonotope.data.corpus.annotations import AnnotationLayer
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.keys import Interval
from phonotope.data.sources import open_corpus
from phonotope.jobs.control import JobControl
from phonotope.model.model import Model
from phonotope.store.records import ProjectDataset

if TYPE_CHECKING:
    from phonotope.labelling.session import LabellingSession

MAX_GUESSES = 5

_GUESSED_AHEAD = 12


@dataclass(frozen=True)
class LabellingData:
    """The recordings, without their annotations, and the front end that hears them."""

    paths: tuple[str, ...]
    options: Mapping[str, Any]
    revision: int
    front_end: str


@dataclass(frozen=True)
class Answers:
    """The user's labels in one tier, by the recording's name."""

    version: int
    """Differs whenever the rest does."""
    tier: str = field(compare=False)
    tiers: Mapping[str, Tier] = field(compare=False)


@dataclass(frozen=True)
class Plan:
    """Spans to ask about, and the likeliest labels of each, best first."""

    suggested: list[Interval]
    random: list[Interval]
    guesses: dict[Interval, list[str]]


@dataclass(frozen=True)
class RankedSpan:
    """A line of a ranked list of spans."""

    interval: Interval
    score: float
    label: str = ""
    proposal: str = ""
    problem: str = ""
    """Why the aligner could not use the transcript in `label`, if the span is an utterance."""


class LabellingServer:
    def __init__(self) -> None:
        self._source: LabellingData | None = None
        self._session: LabellingSession | None = None
        self._learned: Answers | None = None

    def session(
        self, control: JobControl, source: LabellingData, answers: Answers | None = None
    ) -> "LabellingSession":
        """Prepared for `source`, and if `answers` are given, having learned them."""
        from phonotope.data.rows.extraction import extract
        from phonotope.labelling.session import LabellingSession

        if self._session is None or source != self._source:
            self._session = self._learned = None
            control.watch_compiler()
            corpus = open_corpus(source.paths, source.options, report=control.report)
            data = extract(corpus, Features(source.front_end), report=control.report)
            control.report(0, "Comparing the frames")
            self._source = source
            self._session = LabellingSession(data)
        if answers is not None and answers != self._learned:
            same_tier = self._learned is not None and self._learned.tier == answers.tier
            self._session.learn(answers.tiers, quickly=same_tier)
            self._learned = answers
        return self._session


def prepare(control: JobControl, source: LabellingData) -> tuple[int, float]:
    """The number of spans, and the seconds between frames."""
    session = control.service(LabellingServer).session(control, source)
    control.report(0, "Dividing the recordings into spans")
    return len(session.spans), session.data.hop


def plan(
    control: JobControl,
    source: LabellingData,
    answers: Answers,
    waiting: Sequence[Interval],
    skipped: Sequence[Interval],
    counts: tuple[int, int, int],
) -> Plan:
    """`counts` are the numbers of typical, doubtful and random spans to add to `waiting`."""
    session = control.service(LabellingServer).session(control, source, answers)
    assert session.data.recording is not None
    known = set(session.data.recording.names)
    (typical, doubtful, random) = counts
    skipped = [skipped_span for skipped_span in skipped if skipped_span[0] in known]
    suggested = session.typical(typical, skipped) if typical else []
    suggested += session.suggest(doubtful, skipped) if doubtful else []
    drawn = [span for _ in range(random) if (span := session.random_span(skipped))]
    guesses = {
        span: [guess.label for guess in session.guesses(span, MAX_GUESSES)]
        for span in (*waiting, *suggested[:_GUESSED_AHEAD], *drawn)
    }
    return Plan(suggested, drawn, guesses)


def spread(
    control: JobControl, source: LabellingData, answers: Answers, name: str
) -> AnnotationLayer:
    """The generated layer that labels every frame from the answers."""
    session = control.service(LabellingServer).session(control, source, answers)
    return AnnotationLayer.of_generated(
        name, session.spread_tiers() if session.labels.names else {}
    )


def similar(
    control: JobControl, source: LabellingData, interval: Interval, count: int
) -> list[RankedSpan]:
    session = control.service(LabellingServer).session(control, source)
    return [RankedSpan(span, score) for span, score in session.similar(interval, count)]


def doubtful(
    control: JobControl, source: LabellingData, name: str, tiers: Mapping[str, Tier]
) -> tuple[list[RankedSpan], int]:
    """The intervals whose label a model that never saw them doubts, and how many were checked."""
    from phonotope.labelling.review import suspects

    session = control.service(LabellingServer).session(control, source)
    corpus = session.data.corpus
    assert corpus is not None
    recordings = (
        replace(recording, tiers={name: tiers[recording.name]} if recording.name in tiers else {})
        for recording in corpus.recordings
    )
    data = replace(session.data, corpus=corpus.only(recordings))
    ranking = suspects(data, session.space, name, control.report)
    doubted = (suspect for suspect in ranking if suspect.disagreement > 0)
    return [RankedSpan(e.interval, e.disagreement, e.label, e.proposal) for e in doubted], len(
        ranking
    )


def named_layer(
    control: JobControl, model: Model, dataset: ProjectDataset, name: str
) -> AnnotationLayer:
    """The generated layer that labels a dataset with the names of a model's units."""
    from phonotope.labelling.naming import named_tiers
    from phonotope.model.inputs import open_for, rows_for

    opened = open_for(
        model,
        dataset.paths,
        dataset.options,
        annotations=dataset.annotations,
        report=control.report,
    )
    data = rows_for(model, opened, control.report)
    return AnnotationLayer.of_generated(name, named_tiers(model, data, control.report))
