"""The manual's reference pages, written in Markdown from the declarations of what is installed."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from itertools import groupby
from types import ModuleType
from typing import get_args, get_type_hints

import click

from phonotope.base import registry
from phonotope.base.descriptors import Configurable, Example, FrontEndKind, Method
from phonotope.base.params import Param, as_typed
from phonotope.charts.chart import Chart
from phonotope.model import parts
from phonotope_app.cli import main
from phonotope_app.manual.docstrings import describe

API = {
    "Functions": (
        "phonotope",
        ("create", "train", "load", "from_prototypes", "extract", "evaluate", "answers", "export"),
    ),
    "Alignment": ("phonotope", ("align",)),
    "The result of an alignment": (
        "phonotope.alignment.result",
        ("Alignment", "AlignedUtterance", "AlignedPhone"),
    ),
    "Models": ("phonotope.model.model", ("Model",)),
    "What a model computes": ("phonotope.model.stage", ("Analysis",)),
    "The settings of a run": ("phonotope.spec", ("RunSpec",)),
    "Scores": ("phonotope.results", ("Scores", "Split")),
    "Learners": ("phonotope.model.learner", ("Learner",)),
    "Snapshots": ("phonotope.model.snapshot", ("Snapshot",)),
    "Errors": ("phonotope.errors", ("InputError",)),
}
"""For each heading of the Python reference, a module and the names that it documents."""


def _classes_of(module: ModuleType) -> Iterable[str]:
    members = inspect.getmembers(module, inspect.isclass)
    return (name for name, member in members if member.__module__ == module.__name__)


PLUGIN_API = {
    "Descriptors": (
        "phonotope.base.descriptors",
        ("Plugin", "Method", "FrontEndKind", "StageKind", "Reader", "Exporter", "Example"),
    ),
    "Stages and their hooks": (
        "phonotope.model.stage",
        ("Stage", "Check", "Sizes", "Invert", "ToOnnx"),
    ),
    "ONNX graphs": ("phonotope.base.onnx_graph", ("Graph",)),
    "Hooks of a whole model": (
        "phonotope.model.hooks",
        ("Score", "Encode", "Decode", "Measure", "MakeTranscoder"),
    ),
    "Parts of a snapshot": (parts.__name__, tuple(_classes_of(parts))),
    "Charts": ("phonotope.charts.chart", ("Chart",)),
    "What a chart is given": ("phonotope.charts.chart_input", ("ChartInput",)),
    "Lessons": ("phonotope.charts.lesson", ("Lesson", "Setup", "Control")),
    "The rule of a lesson": ("phonotope.charts.notation", ("Rule",)),
    "What a lesson is given": ("phonotope.charts.lesson_input", ("LessonInput",)),
}
"""The same for the reference of plugins."""

_PUBLIC_MEMBERS = {
    "Stage": ("kind", "arrays", "settings", "assign", "require_floats", "require_labels"),
    "ChartInput": (
        "run",
        "snapshot",
        "arrays",
        "prototypes",
        "subset",
        "winners",
        "hits",
        "labels",
        "class_style",
        "selected",
        "choose",
        "slide",
    ),
    "Model": (
        "predict",
        "predict_proba",
        "transform",
        "apply",
        "analyse",
        "plot",
        "hear",
        "save",
        "prototypes",
        "prototype_labels",
        "lattice",
        "classes",
        "feature_names",
        "features",
        "stages",
        "scores",
        "provenance",
    ),
    "Learner": (
        "fit",
        "steps",
        "predict",
        "fit_predict",
        "analyse",
        "score",
        "train",
        "stages",
        "random_generator",
    ),
}
"""For the classes whose other members serve only Phonotope itself."""
_CODE_OR_PUNCTUATION = re.compile(r"(`[^`]+`)|([\\`*_<>\[\]|$&{}#])")


def reference_pages() -> dict[str, str]:
    """The text of each page, by its file name."""
    pages = {
        "methods.md": _methods(),
        "front-ends.md": _front_ends(),
        "commands.md": _commands(),
        "charts.md": _charts(),
        "examples.md": _examples(),
        "python.md": _python(),
        "plugins.md": _plugins(),
    }
    return {name: "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in pages.items()}


def _text(text: str) -> str:
    """A declaration's text on one line. Only its `code` is taken as Markdown."""
    return _CODE_OR_PUNCTUATION.sub(
        lambda match: match[1] or "\\" + match[2], " ".join(text.split())
    )


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in row] for row in rows]
    lines = [headings, ["---"] * len(headings), *cells] if cells else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _parameter(param: Param) -> tuple[str, str, str]:
    default = as_typed(param.default)
    name = f"{param.label} ({param.unit})" if param.unit else param.label
    meaning = f"**{_text(name)}.** {_text(param.help)} It takes {_text(param.allowed())}."
    return f"`{param.name}`", f"`{default}`" if default else "empty", meaning


def _parameters(plugin: Configurable) -> str:
    table = _table(("Parameter", "Default", "Meaning"), map(_parameter, plugin.params))
    return table or "It has no parameters."


def _heading(plugin: Configurable, level: int) -> str:
    return f"{'#' * level} `{plugin.name}`: {_text(plugin.title or plugin.name)}"


def _methods() -> Iterable[str]:
    yield "# Methods and their parameters"
    yield (
        "Set a parameter with `--set NAME=VALUE`, or as a keyword of `phonotope.create`. The name "
        "in bold is the one in the window. The value `auto`, which is `None` in Python, lets "
        "Phonotope choose from the data."
    )
    order = get_args(get_type_hints(Method)["group"])
    methods = sorted(registry.every(Method), key=lambda method: order.index(method.group))
    for group, members in groupby(methods, lambda method: method.group):
        yield f"## {group}"
        for method in members:
            yield _heading(method, 3)
            yield (
                f"{_text(method.summary)} Its default front end is `{method.features}`, and its "
                f"class is `{method.target.replace(':', '.')}`."
            )
            yield _parameters(method)
            presets = (
                (f"`{name}`", _text(preset.summary)) for name, preset in method.presets.items()
            )
            yield _table(("Preset", "Meaning"), presets)


def _front_ends() -> Iterable[str]:
    yield "# Front ends and their settings"
    yield "Choose a front end with `--features NAME`, and set it with `--feature-set NAME=VALUE`."
    for front_end in registry.every(FrontEndKind):
        yield from (_heading(front_end, 2), _text(front_end.summary), _parameters(front_end))


def _commands() -> Iterable[str]:
    yield "# Commands and their options"
    root = click.Context(main, info_name="phonotope")
    yield from _command(root)
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        assert command is not None
        yield from _command(click.Context(command, root, name))


def _command(context: click.Context) -> Iterable[str]:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## `{context.command_path}`"
    yield f"```text\n{usage}\n```"
    yield from map(_text, (command.help or "").replace("\b", "").split("\n\n"))
    options = (option for option in command.params if isinstance(option, click.Option))
    records = filter(None, (option.get_help_record(context) for option in options))
    yield _table(("Option", "Meaning"), ((f"`{name}`", _text(help)) for name, help in records))


def _charts() -> Iterable[str]:
    yield "# Names of the charts"
    yield "`phonotope figure --view` takes these names. [Charts](../charts.md) describes them."
    rows = ((f"`{chart.name}`", _text(chart.title), chart.tab) for chart in registry.every(Chart))
    yield _table(("Name", "Title", "Tab"), sorted(rows, key=lambda row: row[2]))


def _examples() -> Iterable[str]:
    yield "# Bundled examples"
    yield "Each of these names can stand in place of a path."
    rows = (
        (
            f"`example:{example.name}`",
            example.holds,
            f"**{_text(example.title)}.** {_text(example.summary)}",
        )
        for example in registry.every(Example)
    )
    yield _table(("Name", "Holds", "Description"), rows)


def _python() -> Iterable[str]:
    yield "# The Python API"
    yield "[Python](../python.md) shows these in use."
    yield from _api(API)


def _plugins() -> Iterable[str]:
    yield "# The plugin API"
    yield "[Plugins](../plugins.md) shows these in use."
    yield from _api(PLUGIN_API)


def _api(sections: Mapping[str, tuple[str, tuple[str, ...]]]) -> Iterable[str]:
    for heading, (module, names) in sections.items():
        yield f"## {heading}"
        for name in names:
            yield from describe(getattr(import_module(module), name), _PUBLIC_MEMBERS.get(name))
