"""The words that the window uses for settings, runs and jobs."""

from collections.abc import Mapping, Sequence
from typing import Any

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import Param, declared
from phonotope.base.titles import GIVEN, choice_title, value_text
from phonotope.data.rows.dataset import BROAD_CLASS
from phonotope.jobs.job import Job
from phonotope.spec import RunSpec, find_preset
from phonotope.store.run import Run
from phonotope_app.state.settings import RunFields

MAIN_GROUPS = ("Maps", "Clusters and codebooks", "Classifiers", "Other methods")

_COMPILING = "compiling for this processor, which is done only once"
_MAX_NAME_PARTS = 3
_SETTING_PHRASES: dict[str, dict[Any, str]] = {
    "per": {"segment": "segments", "recording": "recordings"},
    "normalise": {"speaker": "normalised", "nearey": "Nearey", "semitones": "semitones"},
    "normalise_level": {True: "level normalised", False: "level as recorded"},
}


def methods_by_group() -> dict[str, list[Method]]:
    """The installed methods under their headings. The main groups come first."""
    groups: dict[str, list[Method]] = {
        group: [] for group in (*MAIN_GROUPS, "Speech systems", "Baselines")
    }
    for method in registry.every(Method):
        groups["Baselines" if method.baseline else method.group].append(method)
    return {group: methods for group, methods in groups.items() if methods}


def field_title(param: Param) -> str:
    """A form's label, such as "Frame length (ms)"."""
    repeats = param.unit.casefold() in param.label.casefold()
    if repeats:
        return param.label
    return f"{param.label} ({param.unit})"


def where_text(where: Mapping[str, Sequence[str]]) -> str:
    """Such as "vowels" or "sex: female"; empty if all rows are used."""
    return ", ".join(
        " and ".join(f"{value}s" for value in values)
        if name == BROAD_CLASS
        else f"{name}: {' or '.join(values)}"
        for name, values in where.items()
    )


def settings_of(run: Run) -> dict[str, str]:
    """Everything that determines a run, defaults included, as values by title."""
    spec, shown = run.spec, dict[str, str]()
    if run.missing_plugin():
        return {"Method": spec.method}
    method = registry.find(Method, spec.method)
    shown["Method"] = method.title or method.name
    values = {**find_preset(method, spec.preset).params, **spec.params}
    fields = {p.name: v for p in declared(RunFields) if (v := getattr(spec, p.name)) is not None}
    groups = [(method.params, values), (declared(RunFields), fields)]
    if run.model is not None and (features := run.model.features) is not None:
        kind = registry.find(FrontEndKind, features.name)
        shown["Front end"] = kind.title or kind.name
        groups.append((kind.params, dict(features.settings)))
    for params, chosen_values in groups:
        for param in (param for param in params if param.name != "random_state"):
            title = field_title(param)
            title = f"{title}, front end" if title in shown else title
            shown[title] = value_text(param, chosen_values.get(param.name, param.default))
    options = ", ".join(f"{k}: {v}" for k, v in spec.options.items() if isinstance(v, str))
    return shown | {
        "Label": spec.label or "Default",
        "Speakers": ", ".join(spec.speakers or ["All"]),
        "Classes": ", ".join(spec.classes or ["All"]),
        "Rows": "A selection" if _on_selection(spec) else where_text(spec.where) or "All",
        "Starting model": "An earlier run" if spec.start else "None",
        "Reader options": options or "Default",
    }


def run_name(spec: RunSpec, speech: bool, others: Sequence[Run]) -> str:
    """Such as "LVQ2.1 · 6 prototypes · MFCC", and unlike the names of `others`.

    It has the method, its size, and the settings that are not the defaults. Where those are many,
    the ones that differ from the method's previous run come first.
    """
    method = registry.find(Method, spec.method)
    head = method.short_title or method.title or method.name
    values = spec.chosen_params()
    previous = next((r.spec for r in reversed(others) if r.spec.method == spec.method), spec)
    parts: dict[str, bool] = {}
    for index, param in enumerate(method.params):
        value = values.get(param.name, param.default)
        if value is None or param.name in ("random_state", "report_every"):
            continue
        text = value_text(param, value)
        if param.kind == "shape":
            head += " " + text.replace(" ", "")
        elif param.choices and all(head in choice_title(choice) for choice in param.choices):
            head = text
        elif text != choice_title(GIVEN) and param.kind != "array":
            is_size = index == 0 and param.kind == "int"
            if is_size or param.name in spec.params:
                same = str(previous.params.get(param.name)) == str(spec.params.get(param.name))
                parts[_phrase(param, value)] = same
    for param in declared(RunFields):
        value = getattr(spec, param.name)
        if value not in (None, param.default):
            parts[_phrase(param, value)] = value == getattr(previous, param.name)
    if speech:
        kind = registry.find(FrontEndKind, spec.chosen_features().name)
        for param in (param for param in kind.params if param.name in spec.feature_settings):
            value = spec.feature_settings[param.name]
            parts[_phrase(param, value)] = value == previous.feature_settings.get(param.name)
    kept = sorted(parts, key=parts.__getitem__)[:_MAX_NAME_PARTS]
    flags = {
        f"{spec.preset} preset": spec.preset,
        where_text(spec.where): spec.where,
        "continued": spec.start,
        "selection": _on_selection(spec),
        f"{len(spec.speakers or ())} of the speakers": spec.speakers,
        f"{len(spec.classes or ())} of the classes": spec.classes,
    }
    words = [head, *filter(kept.__contains__, parts), *(text for text in flags if flags[text])]
    name = " · ".join([*words, kind.title or kind.name] if speech else words)
    taken = {run.name for run in others}
    names = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _on_selection(spec: RunSpec) -> bool:
    return spec.spans is not None or spec.intervals is not None


def _phrase(param: Param, value: Any) -> str:
    """Such as "6 prototypes", "online" or "learning rate 0.1"."""
    title, text = _lower(param.label), value_text(param, value)
    if param.name in _SETTING_PHRASES and value in _SETTING_PHRASES[param.name]:
        return _SETTING_PHRASES[param.name][value]
    if param.kind == "bool":
        return title if value else f"no {title}"
    if param.kind == "choice":
        if len(text) > 6 or text == "Online":
            return _lower(text)
        return f"{title} {_lower(text)}"
    if title.lower().startswith("number of "):
        return f"{text} {title[len('number of ') :]}"
    if param.kind == "int" and title.split()[0].endswith("s") and not param.unit:
        return f"{text} {title}"
    if param.unit in title:
        return f"{title} {text}"
    return f"{title} {text} {param.unit}"


def _lower(text: str) -> str:
    """With a small first letter, unless it begins with an acronym or with names."""
    if text[1:] != text[1:].lower():
        return text
    return text.lower()


def job_status(job: Job, *, compiling: bool) -> str:
    """A job's line in the status bar. `compiling` is true if any worker is compiling kernels."""
    if job.compiling or (job.state == "waiting" and compiling):
        return f"{job.title}: {_COMPILING}"
    if job.state == "waiting":
        return f"{job.title}: waiting"
    if job.command.stop or job.command.paused:
        return f"{job.title}: {'stopping' if job.command.stop else 'paused'}"
    text = job.text or "starting"
    left = job.seconds_left
    if left is not None:
        text += f", {left:.0f} s left" if left < 100 else f", {left / 60:.0f} min left"
    return f"{job.title}: {text}" if job.title else text
