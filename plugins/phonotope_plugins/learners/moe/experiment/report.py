"""The experiment's report: the result, then the measurements, then the paper's own figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from phonotope.plugin import ExperimentReport, Heading, Report, ReportFigure, ReportTable, RunSpec
from phonotope_plugins.learners.moe.experiment.figures import architecture, measured_figures
from phonotope_plugins.learners.moe.experiment.systems import (
    EXPERT_COUNTS,
    SYSTEMS,
    Outcome,
    Results,
    run_systems,
)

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
    "The MLP has one hidden layer, and the MLP mixture has 39 small ones under an MLP gate. The "
    "constant answer is the class frequencies. MSE is per output, and the constant answer comes "
    "close to any system's, so read it beside the accuracy.",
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
_FORMATS = {
    "Parameters": ",",
    "Epochs": ",",
    "Seconds": ".1f",
    "Training MSE": ".4f",
    "Validation MSE": ".4f",
    "Test MSE": ".4f",
    "Test accuracy": ".1%",
}


def run(spec: RunSpec, report: Report) -> ExperimentReport:
    """Train all systems on the spec's data, and describe the results."""
    results = run_systems(spec, report)
    trained = [key for key, outcome in results.outcomes.items() if not outcome.error]
    first = ("constant", "mlp", "paper 39", "default")
    gates = ("paper 39", "paper mlp gate", "repaired", "repaired mlp gate", "default")
    counts = (f"{kind} {count}" for kind in ("paper", "default") for count in EXPERT_COUNTS)
    ablations = ("default", "untrained gate", "random centres", "one expert")
    blocks: list[str | Heading | ReportTable | ReportFigure] = [
        Heading("Result"),
        *_verdict(results),
        _data(results, spec),
        Heading("The paper and the systems"),
        f"This repeats the experiment of {_CITATION}",
        architecture(results.data.X.shape[1]),
        *_SYSTEMS_EXPLAINED,
        Heading("Measured on this data"),
        *(
            f"{SYSTEMS[key].name} was not trained. {outcome.error}"
            for key, outcome in results.outcomes.items()
            if outcome.error
        ),
        _table("Table 1. Against a single MLP", results, first),
        _table(
            "Table 2. Against a mixture of MLPs",
            results,
            ("mlp-mixture", *gates, "default mlp gate"),
        ),
        _table("Table 3. By the number of experts", results, counts),
        _table("Table 4. What the gate and the map contribute", results, ablations),
        *measured_figures(results),
        Heading("Quoted from the paper"),
        "These figures were not measured here. They are for the whole of TIMIT, so they cannot be "
        "compared directly with those above. The paper gives no accuracies, and its Table 3 "
        "repeats Table 2's training error as a test error.",
        *_QUOTED,
    ]
    systems = {
        key: {"Name": SYSTEMS[key].name, **_measures(results.outcomes[key])} for key in trained
    }
    return ExperimentReport(
        "A replication of the SOM and RBF mixture of experts",
        blocks,
        _table("All systems", results, trained),
        {"split": results.split, "systems": systems},
    )


def _measures(outcome: Outcome) -> dict[str, Any]:
    counts = outcome.parameters, len(outcome.curves) or None, outcome.seconds
    errors = (outcome.score(part) for part in ("train", "validation", "test"))
    return dict(zip(_FORMATS, [*counts, *errors, outcome.score("test", "accuracy")], strict=True))


def _table(title: str, results: Results, keys: Iterable[str]) -> ReportTable:
    def row(key: str) -> list[str]:
        measures = _measures(results.outcomes[key]).items()
        cells = ("" if value is None else format(value, _FORMATS[name]) for name, value in measures)
        return [SYSTEMS[key].name, *cells]

    return ReportTable(title, ["System", *_FORMATS], [row(key) for key in keys])


def _verdict(results: Results) -> list[str]:
    """The replication's result, then the improved mixture's with its size."""
    replicated, improved, mlp, constant = (
        results.outcomes[key] for key in ("paper 39", "default", "mlp", "constant")
    )
    replicated_accuracy, improved_accuracy, baseline, chance = (
        each.score("test", "accuracy") for each in (replicated, improved, mlp, constant)
    )
    claim = "The paper claims that its mixture of experts does better than a single MLP."
    if replicated_accuracy is None or baseline is None or chance is None:
        return [f"{claim} That could not be tested here. {replicated.error or mlp.error}"]
    finding = "does not replicate: the replicated mixture loses to"
    if replicated_accuracy == baseline:
        finding = "does not replicate: the replicated mixture only equals"
    elif replicated_accuracy > baseline:
        finding = "replicates: the replicated mixture beats"
    lines = [
        f"{claim} On this data the claim {finding} the MLP, with a test accuracy of "
        f"{replicated_accuracy:.1%} against {baseline:.1%}. The constant answer scores "
        f"{chance:.1%}."
    ]
    if improved_accuracy is not None and improved.parameters and mlp.parameters:
        ratio = improved.parameters / mlp.parameters
        lines.append(
            f"The improved mixture, which is not the paper's model, scores {improved_accuracy:.1%} "
            f"({100 * (improved_accuracy - baseline):+.1f} points against the MLP). It has "
            f"{improved.parameters:,} trained parameters, {ratio:.1f} "
            f"times the MLP's {mlp.parameters:,}."
        )
    return lines


def _data(results: Results, spec: RunSpec) -> str:
    names, features = ", ".join(Path(path).name for path in spec.paths), results.data.features
    train, validation, test = map(len, results.rows.values())
    source = f" from the front end {features.name}" if features else ""
    return (
        f"The data is {names}, with {results.data.X.shape[1]} values in each row{source}. There "
        f"are {train:,} training, {validation:,} validation and {test:,} test rows ({results.split}"
        "). With one split and one seed, a difference of a point or two may be chance."
    )
