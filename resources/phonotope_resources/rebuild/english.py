"""English prompts with phones and words, aligned to their transcripts by pocketsphinx."""

import gzip
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from pocketsphinx import Decoder

from phonotope.audio.files import read_audio
from phonotope.base.arrays import Ints
from phonotope_resources import EXAMPLES
from phonotope_resources.rebuild.debian import speech_files, unpacked

RATE = 16_000
SECONDS = 330
_SHORTEST = 1.5
_LONGEST = 12
_FRAME = RATE // 100

Span = tuple[int, int, str]
"""From and to which sample."""


@dataclass(frozen=True, eq=False)
class Prompt:
    name: str
    samples: Ints
    words: list[Span]
    phones: list[Span]

    @property
    def pairs(self) -> set[tuple[str, str]]:
        labels = [label for _, _, label in self.phones]
        return set(pairwise(labels))

    def write(self, path: Path) -> None:
        """The sound in the format that the suffix names, with TIMIT's label files beside it."""
        level = 1 if path.suffix == ".flac" else None
        soundfile.write(path, self.samples, RATE, compression_level=level)
        for suffix, spans in ((".phn", self.phones), (".wrd", self.words)):
            lines = "".join(f"{start} {end} {label}\n" for start, end, label in spans)
            path.with_suffix(suffix).write_text(lines, encoding="ascii")


def rebuild() -> None:
    folder = EXAMPLES / "english" / "allison"
    prompts = _varied(list(_aligned_prompts()))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for prompt in prompts:
        prompt.write(folder / f"{prompt.name}.flac")


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z']+", text.lower())


def transcripts() -> dict[str, list[str]]:
    """Only those in plain words: how digits and signs were read is not known."""
    package = "asterisk-core-sounds-en"
    file = unpacked(package) / "usr/share/doc" / package / "core-sounds-en.txt.gz"
    text = gzip.decompress(file.read_bytes()).decode()
    lines = re.findall(r"^([\w/-]+): ([A-Za-z' ,.?!-]+)$", text, re.MULTILINE)
    return {name: words_of(words) for name, words in lines}


def _aligned_prompts() -> Iterator[Prompt]:
    texts = transcripts()
    decoder = Decoder(samprate=RATE, lm=None, loglevel="FATAL")
    for path in speech_files("asterisk-core-sounds-en-g722"):
        words = None
        if path.parent.name.startswith("en_"):
            words = texts.get(path.stem)
        if not words or not all(map(decoder.lookup_word, words)):
            continue
        samples = np.round(read_audio(path, RATE) * 32768).astype(np.int16)
        if _SHORTEST <= len(samples) / RATE <= _LONGEST:
            prompt = align(decoder, path.stem, samples, words)
            if prompt is not None:
                yield prompt


def align(decoder: Decoder, name: str, samples: Ints, words: list[str]) -> Prompt | None:
    """16-bit samples at RATE with their words and phones, or None if the words do not fit."""

    def decode() -> None:
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()

    def span(first: int, frames: int, label: str) -> Span:
        # The aligner's 25.6 ms windows are centred about one frame after their number.
        start, end = (_FRAME * (frame + 1) if frame else 0 for frame in (first, first + frames))
        return start, min(end, len(samples)), label

    try:
        decoder.set_align_text(" ".join(words))
        decode()
        decoder.set_alignment()
        decode()
    except RuntimeError:
        return None
    prompt = Prompt(name, samples, [], [])
    for word in decoder.get_alignment():
        spoken = word.name[0] not in "<[("
        if spoken:
            prompt.words.append(span(word.start, word.duration, word.name.partition("(")[0]))
        for phone in word:
            start, end, label = span(phone.start, phone.duration, phone.name.lower())
            if not spoken and prompt.phones and prompt.phones[-1][2] == "sil":
                start = prompt.phones.pop()[0]
            prompt.phones.append((start, end, label if spoken else "sil"))
    if [word for _, _, word in prompt.words] != words:
        return None
    return prompt


def _varied(prompts: list[Prompt]) -> list[Prompt]:
    """The prompts repeat one another, so take those with the least heard pairs of phones."""
    chosen: list[Prompt] = []
    heard: Counter[tuple[str, str]] = Counter()

    def novelty(prompt: Prompt) -> float:
        return sum(1 / (1 + heard[pair]) for pair in sorted(prompt.pairs)) / len(prompt.samples)

    while sum(len(prompt.samples) for prompt in chosen) < SECONDS * RATE:
        chosen.append(max(prompts, key=novelty))
        prompts.remove(chosen[-1])
        heard.update(chosen[-1].pairs)
    return chosen
