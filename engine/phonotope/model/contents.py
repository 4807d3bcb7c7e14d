"""What a trained model holds, and what follows from that alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.data.corpus import inventory
from phonotope.data.frontend import Features
from phonotope.data.rows.normalisation import Normaliser, normaliser_of
from phonotope.data.rows.scope import Scope, scope_of
from phonotope.data.rows.settings import RowSettings
from phonotope.data.sources import resolve
from phonotope.model.stage import Answer, Stage
from phonotope.numerics.lattice import Lattice
from phonotope.results import Provenance, Scores

_BAND_TOLERANCE = 0.8


# It is never changed, but cannot be frozen: a Pipeline sets private attributes on its steps.
@dataclass(eq=False, kw_only=True, repr=False)
class ModelContents:
    """The base of `Model`. The code that applies a model reads only this part of it."""

    stages: tuple[Stage, ...]
    answer: Answer
    feature_names: tuple[str, ...]
    features: Features | None = None
    """None for a model of a table."""
    row_settings: RowSettings = field(default_factory=RowSettings)
    """How frames are pooled and normalised before the first stage."""
    classes: tuple[str, ...] = ()
    origin: Provenance = field(default_factory=Provenance)
    training_record: Mapping[str, Array] = field(default_factory=dict)
    """What tells training data from new data; see `evaluation.training_record`."""

    def band_notes(self, band: float) -> list[str]:
        """Says when audio that reaches only `band` Hz lacks frequencies that the model needs."""
        trained = self.origin.band or 0
        if band >= _BAND_TOLERANCE * trained:
            return []
        return [
            f"The audio reaches only about {band:,.0f} Hz, but the model was trained on a band up "
            f"to {trained:,.0f} Hz, so its answers may be poor."
        ]

    def table_options(self, paths: list[str]) -> dict[str, Any]:
        """The reader options of the model's run, as far as they apply to these tables.

        A sheet or a decimal mark belongs to its own table, which is known by its name, since it
        may have been edited, or by its content, since it may have been renamed.
        """
        run_options = dict(self.origin.spec.get("options") or {})
        known = self.origin.data
        if "roles" in run_options:
            general = {"roles": run_options["roles"]}
        else:
            general = {}
        names = {Path(path).name for path in self.origin.spec.get("paths", ())}
        if run_options == general or all(Path(path).name in names for path in paths):
            return run_options
        digests = inventory.of_tables([resolve(path) for path in paths]).values()
        if known is not None and set(digests) <= set(known.files):
            return run_options
        return general

    @property
    def table_columns(self) -> dict[str, Any]:
        """The reader options that pick this model's features and label out of a table."""
        return {"columns": self.feature_names, "usual_label": self.origin.label}

    @property
    def scores(self) -> Scores | None:
        """The scores of the run that trained it."""
        return self.origin.scores

    @property
    def provenance(self) -> dict[str, Any]:
        """How it was trained, as plain values: the method, parameters, data, split and scores."""
        values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.origin))
        split, scores = self.origin.split, self.origin.scores
        values["split"] = split.description if split else ""
        return values | {"scores": scores.as_json() if scores else {}}

    @property
    def normaliser(self) -> Normaliser | None:
        """What normalises a new speaker's rows, if the training speakers' rows were."""
        of_speech = self.features is not None
        return normaliser_of(self.row_settings, self.feature_names, of_speech=of_speech)

    @property
    def scope(self) -> Scope:
        """The kind of segment that it was trained on, such as vowels. Others get no answer."""
        if self.row_settings.per != "segment":
            return {}
        return scope_of(self.origin.spec.get("where") or {}, self.row_settings.tier)

    @property
    def prototypes(self) -> Floats | None:
        """The (units, d) prototypes, after scaling and any projection; see `stages.undo`."""
        return self.last_array("prototypes")

    @property
    def prototype_labels(self) -> Ints | None:
        """Each prototype's index into `classes`, or -1."""
        return self.last_array("labels")

    @property
    def unit_names(self) -> dict[int, str]:
        """The names that the user has given to units."""
        if not self.stages[-1].settings.get("named") or self.prototype_labels is None:
            return {}
        labels = self.prototype_labels.tolist()
        return {unit: self.classes[label] for unit, label in enumerate(labels) if label >= 0}

    @property
    def lattice(self) -> Lattice | None:
        """The grid of a map's units, or None for any other model."""
        lattices = [
            stage.settings["lattice"] for stage in self.stages if stage.settings.get("lattice")
        ]
        if lattices:
            return Lattice.from_json(lattices[-1])
        return None

    def hook(self, name: str) -> Any | None:
        """The function of that name from the last stage whose kind offers one."""
        return next(filter(None, (stage.hook(name) for stage in reversed(self.stages))), None)

    def last_array(self, name: str) -> Array | None:
        """The array of that name in the last stage that has one."""
        return next(
            (stage.arrays[name] for stage in self.stages[::-1] if name in stage.arrays), None
        )
