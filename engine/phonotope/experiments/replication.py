"""A published experiment that a plugin can repeat on the user's data, and the report it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from phonotope.base.descriptors import Plugin

if TYPE_CHECKING:
    from phonotope.charts.scene import Scene


@dataclass(frozen=True, kw_only=True)
class Experiment(Plugin):
    """The target is a function (RunSpec, *, seeds, jobs, command, report) -> ExperimentReport.

    The spec names the data, its front end and its split; the experiment chooses the methods. It
    trains each with all the `seeds`, `jobs` at a time, and quotes the `command` that repeats it.
    """


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Command:
    """A line to type in a shell."""

    text: str


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class ReportFigure:
    title: str
    scene: "Scene"


@dataclass(frozen=True)
class ExperimentReport:
    title: str
    blocks: Sequence[str | Heading | Command | ReportTable | ReportFigure]
    """The page, in order. Text is a paragraph."""
    summary: ReportTable
    """What the command prints."""
    values: Mapping[str, Any]
    """What it prints with --json. `split` describes the test data."""
