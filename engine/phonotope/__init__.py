"""Prototype-based learning on speech: `create` a learner, `train` on files, `load` a model."""

from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from phonotope.base.version import __version__
from phonotope.errors import InputError

if TYPE_CHECKING:
    import polars

    from phonotope.alignment.result import Alignment
    from phonotope.alignment.transcripts import TranscriptKind
    from phonotope.model.model import Model

__all__ = ["InputError", "__version__", "align", "answers", "create", "evaluate", "load", "train"]

# The imports are inside the functions so that `phonotope --help` loads none of them.


def create(method: str, *, preset: str | None = None, **params: Any) -> Any:
    """Return an untrained learner, which is a scikit-learn estimator, or a pipeline.

    `method` is a name such as "som". `params` are its parameters, which override the `preset`.
    """
    from phonotope.base import registry
    from phonotope.base.descriptors import Method
    from phonotope.base.params import checked
    from phonotope.spec import find_preset

    found = registry.find(Method, method)
    values = {**find_preset(found, preset).params, **params}
    return found.load()(**checked(found.params, values, method))


def load(path: str | PathLike[str]) -> "Model":
    """Return the Model in a file, or a bundled one such as "example:phone-map"."""
    from phonotope.model.loading import open_model

    return open_model(fspath(path))


def train(method: str, *paths: str | PathLike[str], **settings: Any) -> "Model":
    """Read, split, scale and train as the window does, and return the Model.

    `paths` are recordings, folders or a table. `settings` are fields of RunSpec.
    """
    from phonotope.spec import RunSpec
    from phonotope.training.runner import Runner

    named = {"method": method, "paths": [fspath(path) for path in paths]}
    return Runner(RunSpec.from_json(settings | named)).run()


def evaluate(
    model: "Model",
    *paths: str | PathLike[str],
    label: str | None = None,
    options: dict[str, Any] | None = None,
    label_mapping: dict[str, str] | None = None,
    abx: bool = False,
) -> dict[str, Any]:
    """Score the held-out part of the model's own data, or what is new in other data.

    Returns the dictionary that `phonotope evaluate --json` prints. `label` names the tier or
    column with the truth, and `options` are for the reader. `label_mapping` maps labels of the
    data to the model's classes. `abx` adds the ABX error.
    """
    from phonotope.evaluation import evaluate as evaluation

    named = [fspath(path) for path in paths]
    return evaluation.evaluate(
        model, named, label=label, options=options, label_mapping=label_mapping, abx=abx
    ).as_json()


def answers(
    model: "Model",
    *paths: str | PathLike[str],
    label: str | None = None,
    options: dict[str, Any] | None = None,
) -> "polars.DataFrame":
    """Return the answer table of `phonotope apply` as a polars data frame, for all the paths."""
    from phonotope.evaluation.answer_table import answer_frame
    from phonotope.evaluation.file_analyses import FileAnalyses

    named = [fspath(path) for path in paths]
    return answer_frame(model, FileAnalyses(model, named, options=options, label=label))


def align(
    *paths: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    transcript: "TranscriptKind" = "words",
    dictionary: str | PathLike[str] | None = None,
    tier: str | None = None,
    features: str | None = None,
    options: dict[str, Any] | None = None,
    overwrite: bool = False,
) -> "Alignment":
    """Find the times of the words and phones in recordings that have transcripts.

    The arguments are those of `phonotope align`. Files are written only if `output` names a folder.
    """
    from pathlib import Path

    from phonotope.alignment.corpus import align_corpus
    from phonotope.alignment.dictionary import Dictionary, read_dictionary
    from phonotope.data.sources import open_corpus
    from phonotope.store.alignment_folder import align_into_folder

    corpus = open_corpus([fspath(path) for path in paths], options or {})
    settings: dict[str, Any] = {"transcript": transcript, "tier": tier, "features": features}
    file = None if dictionary is None else Path(dictionary)
    if output is None:
        entries = read_dictionary(file) if file else {}
        return align_corpus(corpus, dictionary=Dictionary(entries), **settings)
    return align_into_folder(corpus, Path(output), dictionary=file, overwrite=overwrite, **settings)
