"""An identifier of seven languages, scored on three voices that it did not learn from."""

import tempfile
from dataclasses import replace
from pathlib import Path

from msgspec import structs

import phonotope
from phonotope.evaluation.evaluate import evaluate
from phonotope_resources import MODELS
from phonotope_resources.rebuild.debian import speech_files
from phonotope_resources.rebuild.language_speech import game_lines
from phonotope_resources.rebuild.languages import SPEAKERS, write_clips

_CLIPS_OF_A_LANGUAGE = 30
_MINUTES = 8
_NEW_VOICES = {"es": "es-co", "fr": "fr-armelle", "it": "it-menardi-wav"}
_CLIPS_OF_A_NEW_VOICE = 12
_OPTIONS = {"speakers_confirmed": True}
"""Each voice is written to a folder of its own, so the speakers are no guess."""


def rebuild() -> None:
    with tempfile.TemporaryDirectory() as name:
        training = Path(name, "seven-languages")
        new = Path(name, "three-telephone-voices")
        for language, speaker in SPEAKERS.items():
            files = speech_files(f"asterisk-core-sounds-{language}-g722")
            write_clips(files, training / language / speaker, _CLIPS_OF_A_LANGUAGE)
        for (language, speaker), files in game_lines().items():
            write_clips(files, training / language / speaker, _CLIPS_OF_A_LANGUAGE // 2)
        for language, voice in _NEW_VOICES.items():
            files = speech_files(f"asterisk-prompt-{voice}")
            write_clips(files, new / language / voice, _CLIPS_OF_A_NEW_VOICE)
        model = phonotope.train(
            "language-id", training, options=_OPTIONS, params={"minutes": _MINUTES}, holdout=0
        )
        origin = structs.replace(model.origin, scores=evaluate(model, [str(new)], options=_OPTIONS))
    replace(model, origin=origin).save(MODELS / "language-id.npz")
