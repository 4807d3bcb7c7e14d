"""A trained model: a front end, then stages."""

from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from phonotope.base import registry
from phonotope.base.arrays import Array, Floats
from phonotope.base.descriptors import Presenter
from phonotope.base.outputs import writing_output
from phonotope.base.params import plain
from phonotope.model import soft_answers
from phonotope.model.archive import MODEL, RECORD_GROUP, write_archive
from phonotope.model.contents import ModelContents
from phonotope.model.header import Header, NamedSettings, StageEntry, without_folders
from phonotope.model.inference import analyse
from phonotope.model.inputs import Input, prepared_rows, rows_from
from phonotope.model.stage import Analysis
from phonotope.model.summary import summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Model(ModelContents):
    """A trained model: a front end, if it is for speech, and the stages that follow it.

    `phonotope.train` and `phonotope.load` return one. In a scikit-learn Pipeline it is a step that
    is already fitted.
    """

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
