"""Decides what the views can show of the current dataset, with a model or before there is one."""

from collections.abc import Mapping
from dataclasses import replace

from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope_app.state.data import Data, reading_key
from phonotope_app.state.settings import Settings
from phonotope_app.state.tasks import DataSummary


def can_read(model: Model | None, opened: DataSummary) -> bool:
    """Whether the model can take its rows from these recordings or this table."""
    if model is None or opened.fault:
        return False
    if opened.table is None:
        return opened.corpus is not None and model.features is not None
    same_width = opened.table.roles.count("feature") == len(model.feature_names)
    return set(model.feature_names) <= set(opened.table.names) or (
        same_width and model.features is not None
    )


def preview_run(data: Data, settings: Settings, where: Mapping[str, tuple[str, ...]]) -> Run | None:
    """A run without a method, through which the views show the rows that Train would use.

    These are a table's rows, or the segments or recordings that the settings describe. There is no
    preview of frames or of a pretrained encoder's features, which cost too much to make unasked.
    """
    speech = data.corpus is not None
    if data.current is None or data.opened.fault or not (speech or data.opened.table):
        return None
    source = {"method": "", "paths": data.paths, "options": data.options, "label": data.label}
    try:
        fields = settings.checked_rows(data.opened)
        names = "features", "feature_settings", "per", "pool", "normalise"
        rows = {name: fields[name] for name in names if name in fields}
        rows |= data.filters.spec_fields() | {"where": where}
        spec = replace(RunSpec.from_json(source | rows), annotations=data.annotations)
    except InputError:  # A setting is half typed.
        return None
    if speech and (spec.per == "frame" or settings.front_end[0].weights):
        return None
    version = reading_key(data.current), data.revision, repr(rows)
    return Run(spec=spec, name="", id=data.current.id, data_version=version)
