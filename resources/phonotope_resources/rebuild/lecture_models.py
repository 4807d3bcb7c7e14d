"""The lecture's three speech systems, as its lessons show them. None needs a download."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import soundfile
from msgspec import structs

import phonotope
from phonotope.audio.files import read_audio
from phonotope.evaluation.evaluate import evaluate
from phonotope.model.model import Model
from phonotope_resources import EXAMPLES, MODELS
from phonotope_resources.rebuild.debian import speech_files, unpacked
from phonotope_resources.rebuild.languages import SPEAKERS, write_clips
from phonotope_resources.rebuild.tables import write_table

_VOICES = EXAMPLES / "telephone-voices"
_NEW_VOICES = {"fr": ("armelle", "fr-armelle"), "it": ("paola", "it-menardi-wav")}
_TEST_CLIPS = 4
_CLIPS_OF_A_NEW_VOICE = 8
_TELEPHONE_RATE = 8000
_OPUS_AT_16_KILOBITS = 0.96
_OPTIONS = {"speakers_confirmed": True}
"""Each voice is written to a folder of its own, so the speakers are no guess."""
_DOCUMENTS = {"n_clusters": 64, "clip": 8, "n_components": 20}
"""The lecture has 30 s documents, which two minutes of each language are too few for."""


def rebuild() -> None:
    rebuild_transcriber()
    rebuild_codec()
    rebuild_identifier()


def rebuild_transcriber() -> None:
    params = {"spelling": "off"}
    model = phonotope.train("transcriber", "example:english", preset="lecture", params=params)
    # Validation prefers a vote of one frame, as DFC has voted already. The lesson shows a real one.
    *earlier, voting, correction = model.stages
    voting = replace(voting, settings={"reach": 2, "shortest": 3})
    model = replace(model, stages=(*earlier, voting, correction))
    origin = structs.replace(model.origin, scores=evaluate(model, ["example:english"]))
    replace(model, origin=origin).save(MODELS / "lecture-transcriber.npz", overwrite=True)


def rebuild_codec() -> None:
    """English is left out, since the lesson codes English sentences."""
    folders = [EXAMPLES / "languages" / language for language in SPEAKERS if language != "en"]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "four-languages")
        for folder in folders:
            shutil.copytree(folder, root / folder.name)
        model = phonotope.train("codec", root, preset="lecture", options=_OPTIONS)
    model.save(MODELS / "lecture-codec.npz", overwrite=True)


def rebuild_identifier() -> None:
    """Train the lecture's identifier and two repairs, and count what each makes of new voices."""
    with tempfile.TemporaryDirectory() as name:
        training = Path(name, "five-languages")
        _write_telephone_speech(training, Path(name, "new-voices"))
        settings: dict[str, Any] = {"options": _OPTIONS, "holdout": 0}
        lecture = phonotope.train(
            "language-id", training, preset="lecture", params=_DOCUMENTS, **settings
        )
        lecture.save(MODELS / "lecture-language-id.npz", overwrite=True)
        # The first repair differs from the lecture's system in its frames alone.
        plain = _DOCUMENTS | {"perturb": False, "discriminant": False, "context_weight": 0}
        systems = {"LPC cepstra": lecture}
        systems["Whisper's frames"] = phonotope.train(
            "language-id", training, params=plain, **settings
        )
        systems["Whisper's detector"] = phonotope.train(
            "language-id", training, params=plain | {"context_weight": 0.75}, **settings
        )
    rows = [row for system, model in systems.items() for row in _trials(system, model)]
    write_table("language-trials.csv", ["system", "clip", "voice", "language", "answer"], rows)


def _write_telephone_speech(training: Path, scratch: Path) -> None:
    """The new voices have the telephone's band, so all speech gets it: only the voice differs."""
    shutil.rmtree(_VOICES, ignore_errors=True)
    for language, speaker in SPEAKERS.items():
        clips = sorted((EXAMPLES / "languages" / language / speaker).iterdir())
        _narrow(clips[:-_TEST_CLIPS], training / language / speaker)
        _narrow(clips[-_TEST_CLIPS:], _VOICES / language / speaker)
    for language, (speaker, package) in _NEW_VOICES.items():
        folder = scratch / language / speaker
        write_clips(speech_files(f"asterisk-prompt-{package}"), folder, _CLIPS_OF_A_NEW_VOICE)
        _narrow(sorted(folder.iterdir()), _VOICES / language / speaker)
    notice = unpacked("asterisk-prompt-fr-armelle") / "usr/share/doc/asterisk-prompt-fr-armelle"
    shutil.copyfile(notice / "copyright", _VOICES / "LICENCE-armelle")


def _narrow(clips: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True)
    for clip in clips:
        soundfile.write(
            folder / clip.name,
            read_audio(clip, _TELEPHONE_RATE),
            _TELEPHONE_RATE,
            format="OGG",
            subtype="OPUS",
            compression_level=_OPUS_AT_16_KILOBITS,
        )


def _trials(system: str, model: Model) -> list[list[str]]:
    """A row for each test clip, with the language that the model finds likeliest."""
    rows = []
    for clip in sorted(_VOICES.glob("*/*/*.opus")):
        language, speaker = clip.parts[-3:-1]
        answer = model.classes[int(model.analyse(clip).extra["probabilities"].argmax())]
        voice = "known" if SPEAKERS[language] == speaker else "new"
        rows.append([system, clip.stem, voice, language, answer])
    return rows
