"""Gives a learner scikit-learn's base classes, and with them `set_output`, routing and display."""

from functools import cache
from typing import Any

from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)

from phonotope.model.learner import Classifier, Learner, Transformer


@cache
def estimator_class(learner_class: type[Learner]) -> type[Learner]:
    """A subclass of the same name, which also inherits from scikit-learn's classes."""

    def reduce(estimator: Learner) -> tuple[Any, ...]:
        # No module holds the subclass, so a pickle names the learner's own class.
        return _empty_estimator, (learner_class,), vars(estimator)

    mixins: list[type] = []
    members: dict[str, Any] = {
        "__module__": learner_class.__module__,
        "__doc__": learner_class.__doc__,
        "__reduce__": reduce,
    }
    if issubclass(learner_class, Classifier):
        mixins.append(ClassifierMixin)
    if issubclass(learner_class, Transformer):
        mixins += [ClassNamePrefixFeaturesOutMixin, TransformerMixin]
        # `set_output` wraps only a method that the new class itself holds.
        members["transform"] = learner_class.transform
    return type(learner_class.__name__, (learner_class, *mixins, BaseEstimator), members)


def _empty_estimator(learner_class: type[Learner]) -> Learner:
    return object.__new__(estimator_class(learner_class))
