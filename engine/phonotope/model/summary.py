"""A model in a few lines, which is what Python and notebooks print for it."""

from phonotope.model.contents import ModelContents
from phonotope.results import counted, first_names

_NAMES_SHOWN = 8


def summary(model: ModelContents) -> str:
    """Its method, what it takes and gives, and its main score."""
    facts = {"takes": _input(model)}
    if model.lattice is not None:
        shape = "×".join(map(str, model.lattice.shape))
        facts["units"] = f"{model.lattice.size:,}, on a {shape} {model.lattice.kind} lattice"
    elif model.prototypes is not None:
        facts["units"] = f"{len(model.prototypes):,}"
    if model.classes:
        facts["classes"] = f"{len(model.classes):,}: {first_names(model.classes, _NAMES_SHOWN)}"
    scores = model.scores
    if scores is not None and scores.main_metric is not None:
        metric = scores.main_metric
        value = metric.format(scores.metrics[metric.name])
        facts["score"] = f"{metric.title} {value}, on {scores.description}"
    lines = [f"  {name:8}{fact}" for name, fact in facts.items()]
    return "\n".join([f"Phonotope model: {model.origin.method or 'imported codebook'}", *lines])


def _input(model: ModelContents) -> str:
    count = counted(len(model.feature_names), "feature")
    if model.features is None:
        return f"rows of {count}: {first_names(model.feature_names, _NAMES_SHOWN)}"
    return f"speech, as {count} of {model.features.name} for each {model.row_settings.per}"
