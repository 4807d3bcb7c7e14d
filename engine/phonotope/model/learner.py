"""The learner contract: a scikit-learn estimator whose training can be watched.

Importing scikit-learn takes longer than most training does. A learner therefore follows its
conventions without inheriting from it, and imports it only to check unusual input. `estimators`
adds scikit-learn's base classes for the learners that scripts create.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import LARGEST_VALUE, Array, Floats, Ints, frozen
from phonotope.base.params import checked, declared
from phonotope.data.rows.dataset import Scaling
from phonotope.errors import InputError
from phonotope.model import divergence, stages
from phonotope.model.centring import Points, centred, large_offset, with_offset
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Analysis, Answer, Stage, run_stages
from phonotope.numerics.distances import pairwise_distances
from phonotope.numerics.kernels.threads import chunks, in_parallel

Validation = tuple[Floats, Ints]


class Learner(ABC):
    """Inherit a `@parameters` class and this one, and write `train`. `X` is never rescaled."""

    answer: ClassVar[Answer] = "units"
    skips_missing: ClassVar[bool] = False
    """It leaves NaN out of distances and updates."""

    originals: Ints | None = None
    """If the runner has added copies to the training rows: for each row, that of its original.

    A learner that sets rows aside must keep a row and its copies together.
    """

    prototypes_ = Points()
    n_features_in_: int
    _watched = True
    _has_missing = False
    _offset: Floats | None = None
    """What is subtracted from all rows; see `centring`."""
    _shown_offset: Floats | None = None
    """What is added to the fitted `Points`. It is None while the learner's own code runs."""

    @abstractmethod
    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        """Learn from read-only float32 rows, and be a usable model at every yield.

        For a Classifier, `y` and the validation labels are indices into `classes_`.
        """

    def stages(self) -> list[Stage]:
        """The fitted state as arrays. `predict` runs these, as a saved model does."""
        return [stages.codebook(self.prototypes_)]

    def working_bytes(self, rows: int, columns: int) -> int:
        """Roughly the memory that training needs beside the rows."""
        return 32 * rows

    def automatic_params(self, *, speech: bool, time_steps: int) -> Mapping[str, Any]:
        """Values for parameters left at auto that depend on what the rows are.

        `time_steps` is the number of points or parts of an interval that lie side by side in a row.
        """
        return {}

    def default_scaling(self) -> Scaling | None:
        """The scaling that the runner should put before it, where the data's own would be wrong.

        Override it in the class that declares the parameters, so that the window can ask too.
        """
        return None

    def is_translation_invariant(self) -> bool:
        """Whether moving all rows by one vector only moves the model with them."""
        return True

    def steps(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Iterator[Snapshot]:
        """Train on (n, d) rows, yielding snapshots. Leaving early keeps the model so far."""
        yield from self._run(X, y, validation, watched=True)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        for _ in self._run(X, y, validation, watched=False):
            pass
        return self

    def fit_predict(self, X: ArrayLike, y: ArrayLike | None = None, **fit_params: Any) -> Array:
        return self.fit(X, y, **fit_params).predict(X)

    def analyse(self, X: ArrayLike, *, memberships: bool = False) -> Analysis:
        """All that the fitted stages say of (n, d) rows."""
        learner, rows = self._fitted_for(X)
        return run_stages(learner.stages(), Analysis(rows, wants_memberships=memberships))

    def predict(self, X: ArrayLike) -> Array:
        """The winning unit of each row."""
        units = self.analyse(X).units
        assert units is not None
        return units

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """Minus the quantization error, so that higher is better."""
        distances = self.analyse(X).distances
        assert distances is not None
        return -float(distances.mean(dtype=np.float64))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, as they were given."""
        declaration: Any = self
        return {field.name: getattr(self, field.name) for field in fields(declaration)}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They are checked when training starts."""
        unknown = params.keys() - self.get_params().keys()
        if unknown:
            raise InputError(f"Invalid parameter {min(unknown)!r} for {type(self).__name__}.")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    @property
    def watched(self) -> bool:
        """False within `fit`, where measures that serve only the curves can be left out."""
        return self._watched

    @property
    def has_missing(self) -> bool:
        """Whether the training rows hold NaN, which they may only with `skips_missing`."""
        return self._has_missing

    def setting(self, name: str) -> Any:
        """A parameter in its declared type. `set_params` stores even "auto" as it is given."""
        return next(p for p in declared(type(self)) if p.name == name).check(getattr(self, name))

    def random_generator(self) -> np.random.Generator:
        """Seeded by `random_state`: None, a number, a Generator or a RandomState."""
        seed = getattr(self, "random_state", None)
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        return np.random.default_rng(seed)

    def _run(
        self,
        X: ArrayLike,
        y: ArrayLike | None,
        validation: tuple[ArrayLike, ArrayLike] | None,
        *,
        watched: bool,
    ) -> Iterator[Snapshot]:
        params = self._checked_params()
        self._watched = watched
        self._shown_offset = None
        snapshots = self.train(*self._prepared(X, y, validation))
        if self._offset is not None:
            snapshots = self._centred_steps(snapshots, self._offset)
        last = None
        for last in snapshots:
            divergence.check_snapshot(last, params)
            yield last
        if last is not None:
            divergence.check_model(self._without_offset().stages(), last, params)

    def _checked_params(self) -> dict[str, Any]:
        params = declared(type(self))
        values = {param.name: getattr(self, param.name) for param in params}
        # A count that was left at its default gives way to the length of a given start.
        unset = {p.name for p in params if p.length_of and values[p.name] == p.default}
        return checked(params, {k: v for k, v in values.items() if k not in unset}, "The learner")

    def _centred_steps(self, snapshots: Iterator[Snapshot], offset: Floats) -> Iterator[Snapshot]:
        """Within a step the learner sees its start and its points centred; between steps, not."""
        as_given, as_centred = {}, {}
        start = getattr(self, "init", "")
        if np.ndim(start) > 1:
            as_given = {"init": start}
            as_centred = {"init": centred(start, offset)}
        while True:
            self.set_params(**as_centred)
            self._shown_offset = None
            try:
                snapshot = next(snapshots, None)
            finally:
                self.set_params(**as_given)
                self._shown_offset = offset
            if snapshot is None:
                return
            yield with_offset(snapshot, offset)

    def _without_offset(self) -> Self:
        """The learner with its points as it learned them, to go with the rows of `_rows`."""
        if self._shown_offset is None:
            return self
        view = copy.copy(self)
        view._shown_offset = None
        return view

    def _fitted_for(self, X: ArrayLike) -> tuple[Self, Floats]:
        """The learner and the checked rows, both centred if the training rows were."""
        if not self.__sklearn_is_fitted__():
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)
        return self._without_offset(), self._rows(X, reset=False)

    def _prepared(
        self, X: ArrayLike, y: ArrayLike | None, validation: tuple[ArrayLike, ArrayLike] | None
    ) -> tuple[Floats, Ints | None, Validation | None]:
        return self._rows(X, reset=True), None, None

    def _rows(self, X: ArrayLike, *, reset: bool) -> Floats:
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype == np.float32:
            # The general check costs more than a small fit does.
            rows = X
            if reset:
                vars(self).pop("feature_names_in_", None)
                self.n_features_in_ = X.shape[1]
            elif X.shape[1] != self.n_features_in_:
                self._validated(X=X, reset=False, skip_check_array=True)
        else:
            rows = self._validated(X=X, reset=reset, dtype=np.float32, ensure_all_finite=False)

        def sum_of_squares(start: int, stop: int) -> float:
            return float(np.einsum("ij,ij->", rows[start:stop], rows[start:stop]))

        finite = np.isfinite(sum(in_parallel(sum_of_squares, chunks(len(rows), 8 * rows.shape[1]))))
        if not finite:
            self._refuse_invalid_values(rows)
        if reset:
            self._has_missing = not finite and bool(np.isnan(rows.min()))
            self._offset = None
            if self.is_translation_invariant():
                self._offset = large_offset(X, len(rows))
        if self._offset is not None:
            rows = centred(X, self._offset)
        return frozen(rows)

    def _validated(self, **arguments: Any) -> Any:
        """scikit-learn's general check of `X` or `y`."""
        from sklearn.utils.validation import validate_data

        return validate_data(self, **arguments)

    def _refuse_invalid_values(self, rows: Floats) -> None:
        if not self.skips_missing:
            stages.require_complete(rows)
        if max(np.fmax.reduce(rows, axis=None), -np.fmin.reduce(rows, axis=None)) > LARGEST_VALUE:
            row = int((np.abs(rows) > LARGEST_VALUE).any(axis=1).argmax())
            raise InputError(
                f"Row {row + 1} has a value that is infinite (inf) or beyond {LARGEST_VALUE:g}."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type="clusterer" if self.answer == "units" else None,
            target_tags=TargetTags(required=False),
            input_tags=InputTags(allow_nan=self.skips_missing),
        )


class Transformer(Learner):
    """A learner that also maps rows to other rows."""

    @abstractmethod
    def transform(self, X: ArrayLike) -> Floats:
        """(n, d) rows as (n, `_n_features_out`) float32 rows."""

    @property
    @abstractmethod
    def _n_features_out(self) -> int:
        """The number of columns that `transform` gives, under scikit-learn's name."""

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags


class CodebookLearner(Transformer):
    """A learner that transforms rows to their distances to all prototypes."""

    def transform(self, X: ArrayLike) -> Floats:
        """(n, units) plain distances."""
        learner, rows = self._fitted_for(X)
        return learner.prototype_distances(rows)

    def prototype_distances(self, rows: Floats) -> Floats:
        """`transform` for checked float32 rows. Override it for another distance."""
        return pairwise_distances(rows, self.prototypes_, "euclidean")

    @property
    def _n_features_out(self) -> int:
        return len(self.prototypes_)


class Classifier(Learner):
    """A learner whose stages set `Analysis.labels`."""

    answer: ClassVar[Answer] = "labels"

    classes_: Array

    def predict(self, X: ArrayLike) -> Array:
        """The class of each row."""
        labels = self.analyse(X).labels
        predicted: Array = self.classes_[labels]
        return predicted

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The fraction of rows classified as `y`."""
        from sklearn.metrics import accuracy_score

        return float(accuracy_score(y, self.predict(X)))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        return tags

    def _checked_labels(self, y: ArrayLike | None) -> Array:
        if isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind == "i":
            return y
        from sklearn.utils.multiclass import check_classification_targets

        labels: Array = self._validated(y=y)
        check_classification_targets(labels)
        return labels

    def _prepared(
        self, X: ArrayLike, y: ArrayLike | None, validation: tuple[ArrayLike, ArrayLike] | None
    ) -> tuple[Floats, Ints | None, Validation | None]:
        labels = self._checked_labels(y)
        rows = self._rows(X, reset=True)
        if len(labels) != len(rows):
            raise InputError(f"There are {len(rows):,} rows but {len(labels):,} labels.")
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"A classifier needs at least two classes, but the rows have one class, "
                f"{str(self.classes_[0])!r}."
            )
        if validation is None:
            return rows, codes.astype(np.int32), None
        # A class that training never saw cannot be predicted; it would only add a constant error.
        held = np.asarray(validation[1])
        known = np.isin(held, self.classes_)
        held_rows = self._rows(validation[0], reset=False)
        held_codes = np.searchsorted(self.classes_, held[known]).astype(np.int32)
        kept = (held_rows if known.all() else frozen(held_rows[known]), held_codes)
        return rows, codes.astype(np.int32), kept if known.any() else None


class ProbabilisticClassifier(Classifier):
    """A classifier whose stages set `Analysis.posteriors`; by default its one `stage_`."""

    stage_: Stage

    def stages(self) -> list[Stage]:
        return [self.stage_]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(rows, classes)."""
        return np.asarray(self.analyse(X).posteriors)
