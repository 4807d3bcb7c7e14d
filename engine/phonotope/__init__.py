"""Prototype-based learning on speech: `create` a learner, `train` on files, `load` a model."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from phonotope.base.version import __version__
from phonotope.errors import InputError

if TYPE_CHECKING:
    import polars
    from numpy.typing import ArrayLike

    from phonotope.alignment.result import Alignment
    from phonotope.alignment.transcripts import TranscriptKind
    from phonotope.model.model import Model

__all__ = [
    "InputError",
    "__version__",
    "align",
    "answers",
    "create",
    "evaluate",
    "export",
    "extract",
    "from_prototypes",
    "load",
    "train",
]

# The imports are inside the functions so that `phonotope --help` loads none of them.


def create(method: str, *, preset: str | None = None, **params: Any) -> Any:
    """Return an untrained learner, which is a scikit-learn estimator, or a pipeline.

    `method` is a name such as "som". `params` are its parameters, which override the `preset`.
    """
    from phonotope.base import registry
    from phonotope.base.descriptors import Method
    from phonotope.base.params import checked
    from phonotope.model.estimators import estimator_class
    from phonotope.spec import find_preset

    descriptor = registry.find(Method, method)
    values = {**find_preset(descriptor, preset).params, **params}
    learner_class = descriptor.load()
    if not descriptor.pipeline:
        learner_class = estimator_class(learner_class)
    return learner_class(**checked(descriptor.params, values, method))


def load(path: str | PathLike[str]) -> "Model":
    """Return the Model in a file, or a bundled one such as "example:phone-map"."""
    from phonotope.model.loading import open_model

    if not isinstance(path, str | PathLike):
        raise InputError("`load` takes a path. For an array of centroids, use `from_prototypes`.")
    return open_model(fspath(path))


def train(
    method: str,
    data: Any = None,
    *more: Any,
    rate: float | None = None,
    label: Any = None,
    **settings: Any,
) -> "Model":
    """Read, split, scale and train as the window does, and return the Model.

    `data` and `more` are paths of recordings, folders or tables; arrays of samples with their
    `rate` in Hz; a (rows, features) array; or a pandas or polars data frame. `label` names the tier
    or column to learn, or is one label for each row. `settings` are fields of RunSpec, or
    parameters of the method.
    """
    from dataclasses import replace

    from phonotope.base.progress import progress
    from phonotope.model.header import without_folders
    from phonotope.scripting.in_memory import as_paths
    from phonotope.scripting.settings import run_spec
    from phonotope.training.runner import Runner

    with as_paths([data, *more], rate, label) as files, progress() as report:
        runner = Runner(run_spec(method, files, settings), report)
        for snapshot in runner.steps():
            report(snapshot.progress, snapshot.phase)
        model = runner.model()
    if files.are_temporary:
        return replace(model, origin=without_folders(model.origin))
    return model


def extract(
    data: Any,
    rate: float | None = None,
    features: str | None = None,
    per: str = "frame",
    *,
    label: Any = None,
    **settings: Any,
) -> "polars.DataFrame":
    """Return the table of `phonotope features` as a polars data frame.

    `data` is a path, samples at `rate` Hz, or a list of either. `features` names the front end,
    "mfcc" by default. `per` says whether a row is a "frame", a "segment" or a "recording".
    `settings` are further fields of RunSpec, such as `feature_settings`, `where` and `normalise`.
    """
    import polars

    from phonotope.base.progress import progress
    from phonotope.base.spreadsheet import as_frame
    from phonotope.data.tables.feature_table import feature_blocks
    from phonotope.scripting.in_memory import as_paths
    from phonotope.scripting.settings import run_spec
    from phonotope.training.partition import open_selected

    with as_paths([data], rate, label) as files, progress() as report:
        spec = run_spec("", files, settings | {"features": features, "per": per})
        blocks = feature_blocks(*open_selected(spec, report))
        return polars.concat(map(as_frame, blocks), how="vertical_relaxed")


def from_prototypes(
    array: "ArrayLike",
    features: str | None = None,
    *,
    feature_settings: Mapping[str, Any] | None = None,
    labels: Sequence[Any] | None = None,
    metric: str = "euclidean",
    lattice: str = "rect",
) -> "Model":
    """Return a Model that applies centroids from elsewhere unchanged, with no scaling.

    `array` is (units, features), or (rows, columns, features) for a map whose `lattice` is "rect"
    or "hex". With the name of a front end as `features`, the model takes speech. With a label for
    each unit, it is a classifier. `metric` is "euclidean" or "cosine".
    """
    from phonotope.model import importing

    return importing.from_prototypes(
        array,
        features,
        feature_settings=feature_settings,
        labels=labels,
        metric=metric,
        lattice=lattice,
    )


def evaluate(
    model: "Model",
    data: Any = None,
    *more: Any,
    rate: float | None = None,
    label: Any = None,
    options: dict[str, Any] | None = None,
    label_mapping: dict[str, str] | None = None,
    abx: bool = False,
) -> dict[str, Any]:
    """Score the held-out part of the model's own data, or what is new in other data.

    Returns the dictionary that `phonotope evaluate --json` prints. The data and its true `label`
    are given as to `train`, and `options` are for the reader. `label_mapping` maps labels of the
    data to the model's classes. `abx` adds the ABX error.
    """
    from phonotope.base.progress import progress
    from phonotope.data.corpus.options import checked_options
    from phonotope.evaluation import evaluate as evaluation
    from phonotope.scripting.in_memory import as_paths

    with as_paths([data, *more], rate, label) as files, progress() as report:
        scores = evaluation.evaluate(
            _checked_model(model),
            files.paths,
            label=files.label,
            options=checked_options(options),
            label_mapping=label_mapping,
            abx=abx,
            report=report,
        )
    return scores.as_json()


def answers(
    model: "Model",
    data: Any = None,
    *more: Any,
    rate: float | None = None,
    label: Any = None,
    options: dict[str, Any] | None = None,
) -> "polars.DataFrame":
    """Return the answer table of `phonotope apply` as a polars data frame.

    The data and its true `label` are given as to `train`, and `options` are for the reader.
    """
    from phonotope.base.progress import progress
    from phonotope.data.corpus.options import checked_options
    from phonotope.evaluation.answer_table import answer_frame
    from phonotope.evaluation.file_analyses import FileAnalyses
    from phonotope.scripting.in_memory import as_paths

    with as_paths([data, *more], rate, label) as files, progress() as report:
        analyses = FileAnalyses(
            _checked_model(model),
            files.paths,
            options=checked_options(options),
            label=files.label,
            report=report,
        )
        return answer_frame(model, analyses)


def export(
    model: "Model", path: str | PathLike[str], *, input: str = "rows", overwrite: bool = False
) -> None:
    """Write the model for other programs, as `phonotope export` does. The suffix names the format.

    With `input="audio"`, an .onnx file includes the front end and takes a waveform.
    """
    from pathlib import Path

    from phonotope.store.export import export_model

    if input not in ("rows", "audio"):
        raise InputError(f"input must be rows or audio, not {input!r}.")
    export_model(
        _checked_model(model), Path(path), from_audio=input == "audio", overwrite=overwrite
    )


def _checked_model(model: object) -> "Model":
    from phonotope.model.model import Model

    if not isinstance(model, Model):
        raise InputError(
            f"The first argument must be a model from `train` or `load`, not a "
            f"{type(model).__name__}."
        )
    return model


def align(
    *paths: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    transcript: "TranscriptKind" = "words",
    dictionary: str | PathLike[str] | None = None,
    tier: str | None = None,
    features: str | None = None,
    options: dict[str, Any] | None = None,
    force: bool = False,
    overwrite: bool = False,
) -> "Alignment":
    """Find the times of the words and phones in recordings that have transcripts.

    The arguments are those of `phonotope align`. Files are written only if `output` names a folder.
    """
    from pathlib import Path

    from phonotope.alignment.corpus import align_corpus
    from phonotope.alignment.dictionary import Dictionary, read_dictionary
    from phonotope.data.corpus.options import checked_options
    from phonotope.data.sources import open_corpus
    from phonotope.store.alignment_folder import align_into_folder

    corpus = open_corpus([fspath(path) for path in paths], checked_options(options))
    settings: dict[str, Any] = {"transcript": transcript, "tier": tier, "features": features}
    settings["force"] = force
    file = None if dictionary is None else Path(dictionary)
    if output is None:
        entries = read_dictionary(file) if file else {}
        return align_corpus(corpus, dictionary=Dictionary(entries), **settings)
    return align_into_folder(corpus, Path(output), dictionary=file, overwrite=overwrite, **settings)
