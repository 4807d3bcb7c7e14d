"""Chooses the few settings that the job in hand needs. The Settings panel folds the others away."""

from phonotope.base.descriptors import Method
from phonotope_app.state.data import Data
from phonotope_app.state.settings import Settings
from phonotope_app.state.workspace import Workspace


def is_vowel_study(workspace: Workspace) -> bool:
    """Whether the user is measuring vowels, and has neither chosen a method nor trained one."""
    has_speech = workspace.data.corpus is not None
    return workspace.settings.measuring and has_speech and workspace.runs.current is None


def main_params(workspace: Workspace) -> set[str]:
    """The names of the method's parameters that stand outside the fold."""
    if is_vowel_study(workspace):
        return set()
    return {param.name for param in workspace.settings.method.params if not param.advanced}


def main_front_end_params(workspace: Workspace) -> set[str]:
    """The same for the front end's settings."""
    if is_vowel_study(workspace):
        return {"columns"}
    return set()


def main_data_settings(workspace: Workspace) -> set[str]:
    """The same for the fields of a RunSpec that say how rows are made and divided."""
    settings, opened = workspace.settings, workspace.data.opened
    method = settings.method
    if is_vowel_study(workspace):
        return {"where", "pool", "normalise"}
    if opened.table is not None:
        return {"scaling", "holdout" if method.supervised else "normalise"}
    if method.pipeline or method.supervised:
        return {"label"}
    if settings.run_fields.get("per", "frame") == "frame":
        return {"per"}
    return {"per", "pool"}


def auto_text(settings: Settings, data: Data) -> str:
    """A line that says what Auto means for Scaling and Fraction held out, unless both are set."""
    method, parts = settings.method, []
    if settings.run_fields.get("scaling") is None and not method.pipeline:
        parts.append(_scaling(settings, data))
    if settings.run_fields.get("holdout") is None:
        parts.append(_holdout(method, data))
    return f"Auto: {'; '.join(parts)}" if parts else ""


def _scaling(settings: Settings, data: Data) -> str:
    # The window cannot load a learner, so it asks the declaration that the learner inherits.
    method, table = settings.method, data.opened.table
    values = {**settings.preset.params, **settings.params}
    declared = method.declaration(**{p.name: values.get(p.name, p.default) for p in method.params})
    if getattr(declared, "default_scaling", lambda: None)() == "none":
        return "scaling left to the method"
    if table and table.scaling == "none":
        return "no scaling"
    return "standardised"


def _holdout(method: Method, data: Data) -> str:
    left_out = data.filters.left_out("speakers")
    recordings = data.corpus.recordings if data.corpus else ()
    has_test_part = (
        len({recording.test for recording in recordings if recording.speaker not in left_out}) == 2
    )
    if has_test_part or (data.opened.table and data.options.get("test_speakers")):
        if data.opened.table:
            return "test speakers held out"
        return "TEST held out"
    if method.semi_supervised:
        return "a fifth held out if most rows have labels"
    if method.supervised:
        return "a fifth held out"
    return "none held out"
