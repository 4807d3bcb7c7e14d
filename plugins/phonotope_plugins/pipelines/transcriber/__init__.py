"""Phonetic transcription of continuous speech."""

from typing import Literal

from phonotope.plugin import Method, Preset, StageKind, param, parameters

Switch = Literal["auto", "on", "off"]


@parameters
class TranscriberParams:
    classifier: str = param(
        "moe",
        "The supervised method that labels each frame.",
        title="Frame classifier",
        names="classifier",
    )
    classifier_params: str = param(
        "",
        "Its parameters, as NAME=VALUE with spaces between them.",
        title="Classifier settings",
        advanced=True,
    )
    focusing: Switch = param(
        "auto",
        "Correct frame labels by Dynamically Focusing Context. Auto: if it helps.",
        title="DFC",
        advanced=True,
    )
    merging: Literal["auto", "hmm", "voting"] = param(
        "auto", "What merges frames into phones. Auto: the better.", title="Merging", advanced=True
    )
    correction: Switch = param(
        "auto", "Correct phones by Dynamically Expanding Context. Auto: if it helps.", title="DEC"
    )
    spelling: Switch = param(
        "auto",
        "Spell phones as in the tier `words`. Auto: if there is one, and it helps.",
        title="Spelling",
        advanced=True,
    )
    folds: int = param(
        3,
        "Groups of training speakers, each left out in turn to validate the stages.",
        title="Validation folds",
        low=2,
        high=10,
        advanced=True,
    )
    random_state: int | None = param(
        None, "Seeds the random choices.", title="Seed", low=0, advanced=True
    )


_HERE = "phonotope_plugins.pipelines.transcriber"

PLUGINS = (
    Method(
        name="transcriber",
        title="Transcriber",
        short_title="Transcriber",
        group="Speech systems",
        summary="Labels each frame, then corrects and merges the labels into phones and spelling.",
        target=f"{_HERE}.pipeline:Transcriber",
        declaration=TranscriberParams,
        supervised=True,
        pipeline=True,
        features="whisper-base",
        label="phones",
        presets={
            "lecture": Preset(
                "LVQ, DFC, voting and DEC on MFCCs, whether they help or not.",
                {"classifier": "lvq", "focusing": "on", "merging": "voting", "correction": "on"},
                features="mfcc",
            )
        },
    ),
    StageKind(
        name="quasi-phonemes",
        target=f"{_HERE}.quasi:run",
        hooks={"score": f"{_HERE}.scoring:score"},
    ),
    StageKind(
        name="focusing-context",
        target=f"{_HERE}.focusing:run",
        hooks={"explain": f"{_HERE}.focusing:explain"},
    ),
    StageKind(name="voting", target=f"{_HERE}.voting:run"),
    StageKind(name="hmm", target=f"{_HERE}.hmm:run", hooks={"count": f"{_HERE}.hmm:count_phones"}),
    StageKind(
        name="expanding-context",
        target=f"{_HERE}.correction:run",
        hooks={"explain": f"{_HERE}.correction:explain"},
    ),
    StageKind(name="spelling", target=f"{_HERE}.spelling:run"),
)
