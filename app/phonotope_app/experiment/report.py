"""The experiment's results beside the published ones, as one HTML page."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.arrays import Report
from phonotope.charts.plots import line_plot
from phonotope.charts.scene import Scene
from phonotope.data.sources import resolve
from phonotope.errors import InputError
from phonotope.spec import RunSpec
from phonotope.system.outputs import REPORT, check_output, writing_output
from phonotope_app.experiment.systems import EXPERTS, Results, run_systems
from phonotope_app.scenes.figure import Style, figure_bytes

_NAMES = {
    "constant": "Constant (the class frequencies)",
    "mlp": "MLP",
    "mlp-mixture": "MLP mixture, MLP gate",
    "paper 39": "MoE as published, GLM gate",
    "paper mlp gate": "MoE as published, MLP gate",
    "repaired": "MoE as published, but widths from the data and Adam; GLM gate",
    "repaired mlp gate": "The same, MLP gate",
    "default": "Default MoE, GLM gate",
    "default mlp gate": "Default MoE, MLP gate",
    "untrained gate": "Default MoE, gate not trained",
    "one expert": "Default MoE, one expert and no gate",
    "random centres": "Default MoE, random rows in place of the map's units",
}
_PUBLISHED_1 = {"mlp": (0.0781, 0.0797, 0.0974), "paper 39": (0.0212, 0.0214, 0.0227)}
_PUBLISHED_2 = {
    "mlp-mixture": (611_250, 82, 0.0241, 0.0254),
    "paper mlp gate": (76_128, 30, 0.0228, 0.0234),
    "paper 39": (75_928, 12, 0.0212, 0.0227),
}
_PUBLISHED_3 = {39: (75_928, 0.0212), 45: (85_683, 0.0255), 60: (109_728, 0.0274)}
_MEASURES = "Parameters", "Epochs", "Seconds", "Training MSE", "Test MSE", "Test accuracy"
_STYLE = """
body { font: 15px/1.45 sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse } td, th { padding: .25em .7em; border-bottom: 1px solid #ccc }
td + td, th + th { text-align: right } img { max-width: 100% } figure { margin: 1.5em 0 }
"""


def write_report(
    spec: RunSpec, features: str | None, path: Path, overwrite: bool, report: Report
) -> dict[str, Any]:
    """Returns each system's test scores."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is written as .html, which {path.name} is not.")
    check_output(path, REPORT, inputs=map(resolve, spec.paths), overwrite=overwrite)
    results = run_systems(spec, features, report)
    parts = [_opening(results, spec), *_tables(results), *_figures(results)]
    head = f'<meta charset="utf-8"><title>Mixture of experts</title><style>{_STYLE}</style>'
    with writing_output(path, REPORT, overwrite=overwrite) as temporary:
        temporary.write_text(
            f'<!doctype html><html lang="en">{head}{"".join(parts)}</html>', "utf-8"
        )
    found = {
        name: dict(zip(_MEASURES, _measures(results, name), strict=True))
        for name, outcome in results.outcomes.items()
        if not outcome.error
    }
    return {"split": results.split, "systems": found}


def _score(results: Results, name: str, part: str, measure: str = "mse") -> Any:
    return results.outcomes[name].scores.get(part, {}).get(measure)


def _measures(results: Results, name: str) -> list[Any]:
    outcome = results.outcomes[name]
    counts = outcome.parameters, len(outcome.curves) or None, round(outcome.seconds, 1)
    errors = (_score(results, name, part) for part in ("train", "test"))
    return [*counts, *errors, _score(results, name, "test", "accuracy")]


def _opening(results: Results, spec: RunSpec) -> str:
    sizes = ", ".join(f"{len(rows):,} for {part}" for part, rows in results.rows.items())
    names, features = ", ".join(Path(path).name for path in spec.paths), results.data.features
    ours, theirs = (_score(results, name, "test", "accuracy") for name in ("default", "mlp"))
    lines = [
        f"Data: {names}; {results.data.X.shape[1]} {features.name if features else 'table'} values "
        f"a row. Rows: {sizes}. Test split: {results.split}. One split and one seed.",
        "The published figures are for the whole of TIMIT. MSE is per output, and a constant "
        "answer comes close to any system's, so read it beside the constant and the accuracy. "
        "The default mixture is fitted in closed form, and has no epochs.",
        *(
            f"{name} was not trained: {each.error}"
            for name, each in results.outcomes.items()
            if each.error
        ),
    ]
    if ours is not None and theirs is not None:
        winner = "default mixture" if ours > theirs else "MLP"
        lines.insert(
            1, f"The {winner} is the more accurate here: mixture {ours:.1%}, MLP {theirs:.1%}."
        )
    return "<h1>The SOM and RBF mixture of experts</h1>" + "".join(
        f"<p>{escape(t)}</p>" for t in lines
    )


def _table(title: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def cell(name: str, value: Any) -> str:
        form = ".1%" if "accuracy" in name else ".4f" if "MSE" in name else ","
        return escape(
            value if isinstance(value, str) else "" if value is None else format(value, form)
        )

    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    body = "".join(
        "<tr>"
        + "".join(f"<td>{cell(*pair)}</td>" for pair in zip(names, row, strict=False))
        + "</tr>"
        for row in rows
    )
    return f"<h2>{title}</h2><table><tr>{head}</tr>{body}</table>"


def _tables(results: Results) -> list[str]:
    first, second, third = [], [], []
    for name in ("constant", "mlp", "paper 39", "default"):
        errors = (_score(results, name, part) for part in results.rows)
        first.append([_NAMES[name], *errors, _score(results, name, "test", "accuracy")])
        if name in _PUBLISHED_1:
            first.append(["… published", *_PUBLISHED_1[name]])
    for name in [*_NAMES][:9]:
        second.append([_NAMES[name], *_measures(results, name)])
        if published := _PUBLISHED_2.get(name):
            second.append(["… published", *published[:2], None, *published[2:]])
    for count, (parameters, error) in _PUBLISHED_3.items():
        third.append([f"{count} experts, default", *_measures(results, f"default {count}")])
        third.append([f"{count} experts, as published", *_measures(results, f"paper {count}")])
        third.append(["… published", parameters, None, None, None, error])
    ablated = ("constant", "default", "untrained gate", "one expert", "random centres")
    parts = "Training MSE", "Validation MSE", "Test MSE", "Test accuracy"
    return [
        _table("Table 1. Against a single MLP", ["System", *parts], first),
        _table("Table 2. Against a mixture of MLPs", ["System", *_MEASURES], second),
        _table("Table 3. By the number of experts", ["System", *_MEASURES], third),
        _table(
            "What the map and the gate contribute",
            ["System", *_MEASURES],
            [[_NAMES[name], *_measures(results, name)] for name in ablated],
        ),
    ]


def _by_epoch(results: Results, lines: Mapping[str, tuple[str, int]]) -> Scene:
    curves = {
        text: [pair[part] for pair in results.outcomes[name].curves]
        for text, (name, part) in lines.items()
    }
    series = {text: (np.arange(1, len(each) + 1), np.array(each)) for text, each in curves.items()}
    ends = np.array([1, max(2, *map(len, curves.values()))])
    for name in ("default", "constant"):
        series[f"{name}, test"] = ends, np.full(2, _score(results, name, "test"), dtype=float)
    return line_plot(series, "epoch", "MSE")


def _figures(results: Results) -> list[str]:
    kinds = {"MLP": "mlp", "as published": "paper 39", "repaired": "repaired"}
    both = {
        f"{text}, {part}": (name, at)
        for text, name in kinds.items()
        for at, part in enumerate(("training", "test"))
    }
    gates = {"as published, GLM": "paper 39", "as published, MLP": "paper mlp gate"}
    gates |= {"repaired, GLM": "repaired", "repaired, MLP": "repaired mlp gate"}
    by_count = {
        text: (
            np.array(EXPERTS),
            np.array([_score(results, f"{name} {k}", "test") for k in EXPERTS], float),
        )
        for text, name in (("as published", "paper"), ("default", "default"))
    }
    index = [
        results.clusters.get(f"choice_{name}", np.empty(0)) for name in ("k", "davies_bouldin")
    ]
    scenes = {
        "Figure 2. Training and test MSE by epoch": _by_epoch(results, both),
        "Figure 3. Test MSE by the number of experts": line_plot(by_count, "experts", "MSE"),
        "Figure 4. Test MSE by gate": _by_epoch(results, {k: (v, 1) for k, v in gates.items()}),
        "Figure 5. Davies–Bouldin index of the 10×10 map's clusters": line_plot(
            {"": (index[0], index[1])}, "K", "index"
        ),
    }
    style, figures = Style(width=170, font=10), []
    for title, scene in scenes.items():
        image = base64.b64encode(figure_bytes(scene, style, ".svg")).decode()
        source = f"data:image/svg+xml;base64,{image}"
        figures.append(f'<h2>{title}</h2><figure><img alt="{title}" src="{source}"></figure>')
    return figures
