"""A line that tells what Auto will do for the settings Scaling and Fraction held out."""

from phonotope.plugin import Method
from phonotope_app.state.data import Data
from phonotope_app.state.settings import Settings


def auto_text(settings: Settings, data: Data) -> str:
    """Empty if both have been set."""
    method, table, parts = settings.method, data.opened.table, []
    if settings.run_fields.get("scaling") is None and not method.pipeline:
        unscaled = table is not None and table.scaling == "none"
        # A learner may decline, and the window cannot load learners to ask. The tooltip has those.
        parts.append("no scaling" if unscaled else "usually z-scores")
    if settings.run_fields.get("holdout") is None:
        parts.append(_holdout(method, data))
    return f"Auto: {'; '.join(parts)}" if parts else ""


def _holdout(method: Method, data: Data) -> str:
    left_out, recordings = data.left_out("speakers"), data.corpus.recordings if data.corpus else ()
    has_test_part = len({each.test for each in recordings if each.speaker not in left_out}) == 2
    if has_test_part or (data.opened.table and data.options.get("test_speakers")):
        return "test speakers held out" if data.opened.table else "TEST held out"
    if method.semi_supervised:
        return "a fifth held out if most rows have labels"
    return "a fifth held out" if method.supervised else "none held out"
