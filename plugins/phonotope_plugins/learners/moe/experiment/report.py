"""The experiment's report: the result, then the measurements, then the paper's own figures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from phonotope.plugin import (
    Command,
    ExperimentReport,
    Heading,
    Report,
    ReportFigure,
    ReportTable,
    RunSpec,
    __version__,
    first_names,
)
from phonotope_plugins.learners.moe.experiment.figures import architecture, measured_figures
from phonotope_plugins.learners.moe.experiment.systems import EXPERT_COUNTS, SYSTEMS
from phonotope_plugins.learners.moe.experiment.training import Replication, replicate
from phonotope_plugins.learners.moe.experiment.verdict import accuracy_text, mse_text, verdict

_CITATION = (
    "S. Meenakshisundaram, S. S. Dlay and W. L. Woo, “Embedded classification kernel using SOM "
    "clustering and mixture of experts”, University of Newcastle upon Tyne."
)
_SYSTEMS_EXPLAINED = (
    "The replicated mixture is built as the paper describes it: a 10×10 map, 39 experts that "
    "share the cluster means as centres, unit variance, a linear gate and batch gradient descent.",
    "The repaired mixture is the same, but takes the widths of its basis functions from the data "
    "and is trained by Adam.",
    "The improved mixture is Phonotope's default. Each expert has its own discriminant projection "
    "and several hundred centres from a larger map, and is fitted by ridge regression, so it has "
    "no epochs.",
    "The plain MLP is the paper's baseline, with one hidden layer of 200 units. The MLP mixture "
    "has 39 small MLPs under an MLP gate. The paper does not say how either was trained, so both "
    "are trained by Adam, with no dropout, weight decay or augmentation.",
    "The regularised MLP is Phonotope's default MLP. It adds dropout of a fifth of its hidden "
    "units, weight decay, and the augmentation that imitates new voices. The improved mixture has "
    "that augmentation too, and the replicated mixtures have none.",
    "The constant answer gives the class frequencies of the training data for every row. The MSE "
    "is the mean over rows and classes, so with many classes even the constant answer has a low "
    "one. Read it beside the accuracy.",
)
_CORRECTIONS = (
    "Three statements in the paper cannot be meant as printed, and are corrected here. The basis "
    "functions take the input x, and not the target t. Momentum multiplies the previous update, "
    "and not the previous weights. A batch SOM has no learning rate, so the one given is not used."
)
_QUOTED = (
    ReportTable(
        "Quoted: the paper's Table 1",
        ("System", "Training MSE", "Validation MSE", "Test MSE"),
        [
            ("The paper's MLP", "0.0781", "0.0797", "0.0974"),
            ("The paper's mixture", "0.0212", "0.0214", "0.0227"),
        ],
    ),
    ReportTable(
        "Quoted: the paper's Table 2",
        ("System", "Parameters", "Epochs", "Training MSE", "Test MSE"),
        [
            ("The paper's MLP mixture", "611,250", "82", "0.0241", "0.0254"),
            ("The paper's mixture, MLP gate", "76,128", "30", "0.0228", "0.0234"),
            ("The paper's mixture", "75,928", "12", "0.0212", "0.0227"),
        ],
    ),
    ReportTable(
        "Quoted: the paper's Table 3",
        ("System", "Parameters", "Test MSE"),
        [
            ("The paper's mixture", "75,928", "0.0212"),
            ("The paper's mixture, 45 experts", "85,683", "0.0255"),
            ("The paper's mixture, 60 experts", "109,728", "0.0274"),
        ],
    ),
)
_MAX_SPEAKERS_NAMED = 30
_COLUMNS = {
    "Parameters": ("parameters", ",.0f"),
    "Epochs": ("epochs", ".0f"),
    "Seconds": ("seconds", ".1f"),
    "Training MSE": ("training_mse", ".4f"),
    "Validation MSE": ("validation_mse", ".4f"),
}
"""The columns before the test scores, each with the detail that it averages and its format."""


def run(
    spec: RunSpec, *, seeds: Sequence[int], jobs: int | None, command: str, report: Report
) -> ExperimentReport:
    """Train all systems on the spec's data, and describe the results."""
    replication = replicate(spec, seeds, jobs, report)
    failed = [system for system in SYSTEMS if replication.error(system)]
    against_mlp = ("constant", "plain mlp", "paper 39", "paper unstopped", "repaired")
    blocks: list[str | Heading | Command | ReportTable | ReportFigure] = [
        Heading("Result"),
        *verdict(replication),
        Heading("The paper and the systems"),
        f"This repeats the experiment of {_CITATION}",
        architecture(len(replication.data.feature_names)),
        *_SYSTEMS_EXPLAINED,
        _CORRECTIONS,
        Heading("Measured on this data"),
        _data(replication, spec),
        *(f"{SYSTEMS[key].name} was not trained. {replication.error(key)}" for key in failed),
        _table("Table 1. Against a single MLP", replication, against_mlp),
        _table(
            "Table 2. Against a mixture of MLPs",
            replication,
            ("mlp-mixture", "paper mlp gate", "paper 39"),
        ),
        _table(
            "Table 3. By the number of experts",
            replication,
            (f"paper {count}" for count in EXPERT_COUNTS),
        ),
        _table("Table 4. Phonotope's own systems", replication, ("mlp", "default")),
        *measured_figures(replication),
        Heading("Repeating this report"),
        f"It was written by Phonotope {__version__}, with the seeds {_listed(seeds)}. The seeds "
        "change how each system starts and the order of its rows, but not the split. The intervals "
        "therefore say nothing about other test speakers. This command gives the same scores:",
        Command(command),
        Heading("Quoted from the paper"),
        "These figures were not measured here. They are for the whole of TIMIT, so they cannot be "
        "compared directly with those above. The paper gives no accuracies, and its Table 3 "
        "repeats Table 2's training error as a test error.",
        *_QUOTED,
    ]
    values = {
        "split": replication.split.description,
        "seeds": list(seeds),
        "systems": {key: _values(replication, key) for key in SYSTEMS if key not in failed},
    }
    return ExperimentReport(
        "A replication of the SOM and RBF mixture of experts",
        blocks,
        _table("All systems", replication, SYSTEMS),
        values,
    )


def _values(replication: Replication, system: str) -> dict[str, Any]:
    """The system's means over the seeds, by the tables' headings, and the test intervals."""
    values: dict[str, Any] = {"Name": SYSTEMS[system].name}
    for heading, (detail, _) in _COLUMNS.items():
        by_seed = replication.details(system, detail)
        values[heading] = fmean(by_seed) if by_seed else None
    for heading, metric in (("Test MSE", "mse"), ("Test accuracy", "accuracy")):
        summary = replication.summary(system, metric)
        values[heading], values[f"{heading} interval"] = summary.value, summary.interval
    return values


def _table(title: str, replication: Replication, systems: Iterable[str]) -> ReportTable:
    rows = []
    for system in systems:
        if replication.error(system):
            continue
        values = _values(replication, system)
        row = [SYSTEMS[system].name]
        for heading, (_, number_format) in _COLUMNS.items():
            row.append("" if values[heading] is None else format(values[heading], number_format))
        row.append(mse_text(replication.summary(system, "mse")))
        row.append(accuracy_text(replication.summary(system, "accuracy")))
        rows.append(row)
    return ReportTable(title, ["System", *_COLUMNS, "Test MSE", "Test accuracy"], rows)


def _data(replication: Replication, spec: RunSpec) -> str:
    data = replication.data
    names = _listed(Path(path).name for path in spec.paths)
    source = ""
    if data.features:
        source = f" from the front end {data.features.name}"
    train, validation, test = map(len, replication.rows.values())
    sentences = [
        f"The data is {names}, with {len(data.feature_names)} values in each row{source}. There "
        f"are {train:,} training, {validation:,} validation and {test:,} test rows "
        f"({replication.split.description})."
    ]
    for part, title in (("train", "Training"), ("validation", "Validation"), ("test", "Test")):
        speakers = data.speakers_of(replication.rows[part])
        if speakers:
            sentences.append(f"{title} speakers: {first_names(speakers, _MAX_SPEAKERS_NAMED)}.")
    return " ".join(sentences)


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
