"""The service that holds a labelling session in a worker, and the jobs that use it.

Each job carries its source and answers, so a worker that has died is simply replaced. The engine is
imported in the worker and not in the window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phonotope.data.corpus import annotations
from phonotope.data.corpus.recordings import Corpus, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.keys import Interval
from phonotope.data.sources import open_corpus
from phonotope.jobs.control import Control
from phonotope.model.model import Model

if TYPE_CHECKING:
    from phonotope.labelling.session import LabellingSession

MAX_GUESSES = 5

_GUESSED_AHEAD = 12


@dataclass(frozen=True)
class Source:
    """The recordings, without their annotation layers, and the front end that hears them."""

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
class Match:
    """A line of a ranked list of spans."""

    interval: Interval
    score: float
    label: str = ""
    proposal: str = ""


class LabellingServer:
    def __init__(self) -> None:
        self._source: Source | None = None
        self._session: LabellingSession | None = None
        self._learned: Answers | None = None

    def session(
        self, control: Control, source: Source, answers: Answers | None = None
    ) -> "LabellingSession":
        """Prepared for `source`, and if `answers` are given, having learned them."""
        from phonotope.data.rows.extraction import extract
        from phonotope.labelling.session import LabellingSession

        if self._session is None or source != self._source:
            self._session = self._learned = None
            control.watch_compiler()
            corpus = _corpus(control, source.paths, source.options)
            data = extract(corpus, Features(source.front_end), report=control.report)
            control.report(0, "Comparing the frames")
            self._source, self._session = source, LabellingSession(data)
        if answers is not None and answers != self._learned:
            same_tier = self._learned is not None and self._learned.tier == answers.tier
            self._session.learn(answers.tiers, quickly=same_tier)
            self._learned = answers
        return self._session


def prepare(control: Control, source: Source) -> tuple[int, float]:
    """The number of spans, and the seconds between frames."""
    session = control.service(LabellingServer).session(control, source)
    control.report(0, "Dividing the recordings into spans")
    return len(session.space.spans), session.data.hop


def plan(
    control: Control,
    source: Source,
    answers: Answers,
    waiting: Sequence[Interval],
    skipped: Sequence[Interval],
    counts: tuple[int, int, int],
) -> Plan:
    """`counts` are the numbers of typical, doubtful and random spans to add to `waiting`."""
    session = control.service(LabellingServer).session(control, source, answers)
    assert session.data.recording is not None
    known, (typical, doubtful, random) = set(session.data.recording.names), counts
    skipped = [each for each in skipped if each[0] in known]
    suggested = session.typical(typical, skipped) if typical else []
    suggested += session.suggest(doubtful, skipped) if doubtful else []
    drawn = [span for _ in range(random) if (span := session.random_span(skipped))]
    guesses = {
        span: [each.label for each in session.guesses(span, MAX_GUESSES)]
        for span in (*waiting, *suggested[:_GUESSED_AHEAD], *drawn)
    }
    return Plan(suggested, drawn, guesses)


def spread(control: Control, source: Source, answers: Answers, name: str) -> dict[str, Any]:
    """The generated layer that labels every frame from the answers."""
    session = control.service(LabellingServer).session(control, source, answers)
    return annotations.generated_layer(name, session.spread_tiers() if session.labels.names else {})


def similar(control: Control, source: Source, interval: Interval, count: int) -> list[Match]:
    session = control.service(LabellingServer).session(control, source)
    return [Match(span, score) for span, score in session.similar(interval, count)]


def doubtful(
    control: Control, source: Source, name: str, tiers: Mapping[str, Tier]
) -> tuple[list[Match], int]:
    """The intervals whose label a model that never saw them doubts, and how many were checked."""
    from phonotope.labelling.review import suspects

    session = control.service(LabellingServer).session(control, source)
    corpus = session.data.corpus
    assert corpus is not None
    recordings = (
        replace(each, tiers={name: tiers[each.name]} if each.name in tiers else {})
        for each in corpus.recordings
    )
    data = replace(session.data, corpus=corpus.only(recordings))
    ranking = suspects(data, session.space, name, control.report)
    doubted = (each for each in ranking if each.disagreement > 0)
    return [Match(e.interval, e.disagreement, e.label, e.proposal) for e in doubted], len(ranking)


def named_layer(
    control: Control, model: Model, paths: Sequence[str], options: Mapping[str, Any], name: str
) -> dict[str, Any]:
    """The generated layer that labels a dataset with the names of a model's units."""
    from phonotope.labelling.naming import named_tiers
    from phonotope.model.inputs import open_for, rows_for

    data = rows_for(model, open_for(model, paths, options, report=control.report), control.report)
    return annotations.generated_layer(name, named_tiers(model, data, control.report))


def export(
    control: Control,
    paths: Sequence[str],
    options: Mapping[str, Any],
    folder: Path,
    suffix: str,
    overwrite: bool,
) -> tuple[int, list[Path]]:
    """The number of files written; or none, and the user's files that stand in the way."""
    from phonotope.store.tier_export import export_tiers, protected_files

    corpus = _corpus(control, paths, options)
    if not overwrite and (protected := protected_files(corpus, folder, suffix)):
        return 0, protected
    return len(export_tiers(corpus, folder, suffix, overwrite=overwrite, report=control.report)), []


def _corpus(control: Control, paths: Sequence[str], options: Mapping[str, Any]) -> Corpus:
    return open_corpus(paths, options, report=control.report)
