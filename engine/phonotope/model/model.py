"""A trained model: a front end, then stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from phonotope.base import registry
from phonotope.base.arrays import Array, Floats, Ints
from phonotope.base.descriptors import Presenter
from phonotope.base.outputs import writing_output
from phonotope.base.params import plain
from phonotope.data.corpus import inventory
from phonotope.data.frontend import Features
from phonotope.data.rows.normalisation import Normaliser, normaliser_of
from phonotope.data.rows.scope import Scope, scope_of
from phonotope.data.rows.settings import RowSettings
from phonotope.data.sources import resolve
from phonotope.model import soft_answers
from phonotope.model.archive import MODEL, RECORD_GROUP, write_archive
from phonotope.model.header import Header, NamedSettings, StageEntry, without_folders
from phonotope.model.inference import analyse
from phonotope.model.inputs import Input, prepared_rows, rows_from
from phonotope.model.stage import Analysis, Answer, Stage
from phonotope.model.summary import summary
from phonotope.numerics.lattice import Lattice
from phonotope.results import Provenance, Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BAND_TOLERANCE = 0.8


# It is never changed, but cannot be frozen: a Pipeline sets private attributes on its steps.
@dataclass(eq=False, kw_only=True, repr=False)
class Model:
    """A trained model: a front end, if it is for speech, and the stages that follow it.

    `phonotope.train` and `phonotope.load` return one. In a scikit-learn Pipeline it is a step that
    is already fitted.
    """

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

    def predict(self, X: ArrayLike) -> Array:
        """For unscaled (n, features) rows: labels from a classifier, units from a codebook or map.

        A data frame's columns are matched by name. A row with no values gets a blank answer:
        empty text, or the unit -1.
        """
        return self.answer_of(analyse(self, [prepared_rows(self, X)]))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n, classes) probabilities of rows as `predict` takes them, in the order of `classes`.

        LVQ's are a softmax of its margins, and are not calibrated. A Gaussian mixture or a fuzzy
        codebook gives (n, units) memberships.
        """
        return soft_answers.probabilities(self, prepared_rows(self, X))

    def transform(self, X: ArrayLike) -> Floats:
        """For rows as `predict` takes them: the (n, units) distances to every prototype.

        PCA gives its scores, and a model without such distances gives `predict_proba`.
        """
        return soft_answers.transformed(self, prepared_rows(self, X))

    def apply(self, data: Input, *, rate: float | None = None, **options: Any) -> Array:
        """`predict` for each frame of a recording, or each row of a table; see `analyse`."""
        return self.answer_of(self.analyse(data, rate=rate, **options))

    def analyse(self, data: Input, *, rate: float | None = None, **options: Any) -> Analysis:
        """All that the model says of one recording or table.

        `data` is the path of a recording or a table, an array of samples with its `rate` in Hz, or
        rows as `predict` takes them. `options` are for the reader, such as `channel`.
        """
        return analyse(self, rows_from(self, data, rate, options))

    def plot(
        self,
        view: str | None = None,
        data: Any = None,
        *,
        ax: "Axes | None" = None,
        rate: float | None = None,
        label: Any = None,
        **choices: Any,
    ) -> "Figure":
        """Draw the chart that `phonotope figure` calls `view`, on `ax` or on a new figure.

        Charts of rows need `data`, which is given as to `phonotope.train`. `choices` set the
        chart's controls, as in `colour_by="speaker"`, or the figure's `width` in millimetres,
        `font`, `dpi`, `greyscale` and `caption`.
        """
        plot = registry.find(Presenter, "plot").load()
        figure: Figure = plot(self, view, data, ax=ax, rate=rate, label=label, choices=choices)
        return figure

    def hear(self, unit: int, data: Any = None, *, rate: float | None = None) -> Any:
        """The few stretches of `data` that lie nearest to a unit's prototype, one after another.

        The result has `samples` and their `rate` in Hz, and plays in a notebook.
        """
        return registry.find(Presenter, "hear").load()(self, unit, data, rate=rate)

    def __repr__(self) -> str:
        return summary(self)

    def fit(self, X: object = None, y: object = None) -> Self:
        """Changes nothing. A Pipeline calls it, and then fits only its other steps."""
        return self

    @property
    def classes_(self) -> Array:
        """`classes`, under scikit-learn's name."""
        return np.array(self.classes)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags, TransformerTags

        tags = Tags(None, TargetTags(required=False), TransformerTags())
        if self.answer == "labels":
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags()
        return tags

    def answer_of(self, analysis: Analysis) -> Array:
        """The part of an analysis that `predict` returns."""
        match self.answer:
            case "labels":
                return analysis.label_names()
            case "segments" | "verdict" if analysis.tiers:
                return np.array([*analysis.tiers.values()][-1].labels, dtype=str)
            case "verdict":
                return np.array([analysis.verdict])
        answer: Array = getattr(analysis, self.answer)
        return answer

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

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model file. Only with `overwrite` does it replace a file that is no model."""
        with (
            writing_output(Path(path), MODEL, overwrite=overwrite) as temporary,
            temporary.open("wb") as file,
        ):
            self.write(file)

    def write(self, file: IO[bytes]) -> None:
        write_archive(file, self.header(), self.arrays())

    def header(self) -> dict[str, Any]:
        """The JSON header of its file, in which its data is named without folders."""
        features = self.features
        header = Header(
            answer=self.answer,
            feature_names=self.feature_names,
            features=NamedSettings(features.name, plain(features.settings)) if features else None,
            rows=self.row_settings,
            classes=self.classes,
            stages=[StageEntry(stage.kind, plain(stage.settings)) for stage in self.stages],
            provenance=without_folders(self.origin),
        )
        values: dict[str, Any] = plain(msgspec.to_builtins(header, enc_hook=plain))
        return values

    def arrays(self) -> dict[str, Array]:
        """The arrays of its file, by their names there."""
        arrays = {f"{RECORD_GROUP}/{name}": array for name, array in self.training_record.items()}
        for index, stage in enumerate(self.stages):
            arrays |= {f"{index}/{name}": array for name, array in stage.arrays.items()}
        return arrays
