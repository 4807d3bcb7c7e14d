"""Jobs that write a file for the user. The dialog has already asked about replacing it.

Each returns its notes, and imports what it needs in the worker and not in the window.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from phonotope.base.outputs import FEATURES, OutputKind, writing_output
from phonotope.base.spreadsheet import write_sheet
from phonotope.errors import InputError
from phonotope.jobs.control import JobControl
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.store import export

_FORMATS_OF_ONE_RECORDING = (".textgrid", ".eaf")
_RESULTS = OutputKind("results")


def export_model(
    control: JobControl, model: Model, spec: RunSpec | None, path: Path, inputs: Sequence[Path]
) -> list[str]:
    """With `spec`, its scaled rows are written too, for a format that has a file for them."""
    from phonotope.training.partition import open_rows

    data = open_rows(spec, model, control.report)[0] if spec else None
    written = export.export_model(model, path, data=data, inputs=inputs, overwrite=True)
    return [
        f"The rows, scaled as the model needs them, are in {companion}."
        for companion in written[1:]
    ]


def export_model_of_audio(
    control: JobControl, model: Model, path: Path, inputs: Sequence[Path]
) -> None:
    """With its front end, so that the file takes a waveform."""
    export.export_model(model, path, from_audio=True, inputs=inputs, overwrite=True)


def onnx_script(path: Path, rate: int) -> str:
    """The Python that answers a recording with the file from `export_model_of_audio`."""
    return (
        "import onnxruntime, soundfile\n"
        'samples, rate = soundfile.read("speech.wav", dtype="float32")\n'
        f'assert rate == {rate} and samples.ndim == 1, "It takes mono sound at {rate} Hz."\n'
        f"session = onnxruntime.InferenceSession({str(path)!r})\n"
        'print(session.run(["prediction"], {"waveform": samples})[0])\n'
    )


def export_answers(
    control: JobControl,
    model: Model,
    spec: RunSpec,
    label_mapping: Mapping[str, str],
    recording: Path | None,
    path: Path,
    inputs: Sequence[Path],
    *,
    dedupe: bool = False,
) -> list[str]:
    """For all of the spec's data; or for `recording`, in a format that holds only one."""
    from phonotope.evaluation.file_analyses import FileAnalyses
    from phonotope.experiments.units import export_units

    answers = FileAnalyses(
        model,
        spec.paths,
        options=spec.options,
        annotations=spec.annotations,
        label=spec.label,
        label_mapping=label_mapping,
        report=control.report,
    )
    if recording is not None and path.suffix.lower() in _FORMATS_OF_ONE_RECORDING:
        answers.files = {k: file for k, file in answers.files.items() if file.path == recording}
        if not answers.files:
            raise InputError(f"{recording.name} is not among this run's recordings.")
    if export.holds_units(path):
        export_units(
            answers, path, dedupe=dedupe, inputs=inputs, overwrite=True, report=control.report
        )
    else:
        export.export_analyses(model, answers, path, inputs=inputs, overwrite=True)
    return answers.notes


def export_features(
    control: JobControl, spec: RunSpec, path: Path, inputs: Sequence[Path]
) -> list[str]:
    from phonotope.base.spreadsheet import write_blocks
    from phonotope.data.tables.feature_table import feature_blocks
    from phonotope.training.partition import open_selected

    data, rows = open_selected(spec, control.report)
    with writing_output(path, FEATURES, inputs=inputs, overwrite=True) as temporary:
        write_blocks(temporary, feature_blocks(data, rows))
    return []


def export_cells(
    control: JobControl, lines: Sequence[Sequence[str | float]], path: Path, inputs: Sequence[Path]
) -> list[str]:
    """A table of results, such as a sweep's ranking. The first line has the headings."""
    with writing_output(path, _RESULTS, inputs=inputs, overwrite=True) as temporary:
        write_sheet(temporary, lines)
    return []
