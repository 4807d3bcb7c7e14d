"""A line that tells what Auto will do for the settings Scaling and Fraction held out."""

from phonotope.base.descriptors import Method
from phonotope_app.state.data import Data
from phonotope_app.state.settings import Settings


def auto_text(settings: Settings, data: Data) -> str:
    """Empty if both have been set."""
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
    return "no scaling" if table and table.scaling == "none" else "standardised"


def _holdout(method: Method, data: Data) -> str:
    left_out, recordings = data.left_out("speakers"), data.corpus.recordings if data.corpus else ()
    has_test_part = len({each.test for each in recordings if each.speaker not in left_out}) == 2
    if has_test_part or (data.opened.table and data.options.get("test_speakers")):
        return "test speakers held out" if data.opened.table else "TEST held out"
    if method.semi_supervised:
        return "a fifth held out if most rows have labels"
    return "a fifth held out" if method.supervised else "none held out"
