"""All the telephone prompts of the five languages, laid out as a corpus."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phonotope_resources.rebuild.debian import speech_files
from phonotope_resources.rebuild.languages import SPEAKERS


@contextmanager
def prompt_folders() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "asterisk-core-sounds")
        for language, speaker in SPEAKERS.items():
            (folder := root / language / speaker).mkdir(parents=True)
            for number, path in enumerate(speech_files(f"asterisk-core-sounds-{language}-g722")):
                shutil.copyfile(path, folder / f"{language}{number:04}{path.suffix}")
        yield root
