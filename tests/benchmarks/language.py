"""Language identification on new voices: `python -m tests.benchmarks.language [development]`."""

import sys
import tempfile
from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np
import soundfile

import phonotope
from phonotope.audio.augmentation import not_speech
from phonotope.audio.files import read_audio
from phonotope.numerics.kernels.threads import in_parallel, single_blas
from phonotope_app.live.teaching import MAX_MINUTES
from phonotope_resources.rebuild.language_speech import RATE, SpeechPackage, joined_clips
from tests.benchmarks.voices import DEVELOPMENT, TEST, real_voices


def encoded(model, sounds):
    front_end = model.features.build()
    with single_blas():
        parts = [range(index, index + 1) for index in range(len(sounds))]
        return in_parallel(lambda index, _: front_end.frames(sounds[index]), parts)


def report(title, model, languages, frames):
    truth, analyses = np.array(languages), list(map(model.analyse, frames))
    verdicts, known = np.array([one.verdict for one in analyses]), np.isin(truth, model.classes)
    first = np.array([model.classes[one.extra["probabilities"].argmax()] for one in analyses])
    wrong = np.where(known, verdicts != truth, verdicts != "unsure")
    print(
        f"{title}: of {known.sum()} in known languages, {(known & ~wrong).sum()} named rightly and "
        f"{(first == truth).sum()} ranked first; of {(~known).sum()} others, "
        f"{(wrong & ~known).sum()} named"
    )
    print("   ", dict(Counter(map("{} as {}".format, truth[wrong], verdicts[wrong]))), flush=True)


def taught(language, clips):
    """The bundled model after these clips of one more language, as in Live."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, language, "voice")).mkdir(parents=True)
        for number, clip in enumerate(clips):
            soundfile.write(folder / f"{number}.wav", clip, RATE)
        settings = {"start": "example:language-id", "params": {"minutes": MAX_MINUTES}}
        return phonotope.train("language-id", name, holdout=0, **settings)


def main(half):
    model, rng = phonotope.load("example:language-id"), np.random.default_rng(1)
    languages, paths = zip(*real_voices(half), strict=True)
    sounds = [read_audio(path, RATE) for path in paths]
    whole, size = encoded(model, sounds), 3 * RATE
    report("Whole clips", model, languages, whole)
    pieces = [
        (language, first, sound[first : first + size])
        for language, sound in zip(languages, sounds, strict=True)
        for first in range(0, len(sound) - size + 1, size)
    ]
    truth, firsts, samples = zip(*pieces, strict=True)
    frames, is_first = encoded(model, samples), np.array(firsts) == 0
    report("All pieces of 3 s", model, truth, frames)
    report("The first 3 s", model, languages, list(compress(frames, is_first)))
    noises = [np.zeros(5 * RATE, "f4"), *(not_speech(5 * RATE, RATE, rng) for _ in range(29))]
    report("Not speech", model, ["noise"] * len(noises), encoded(model, noises))
    words = joined_clips(SpeechPackage("da", "ktuberling-data", "sounds/da/*", 1), 10)
    report("After Danish words from one voice", taught("da", words), languages, whole)
    german = [read_audio(path, RATE) for code, path in real_voices(1 - half) if code == "de"]
    report("After German clips of the other half", taught("de", german), languages, whole)


if __name__ == "__main__":
    main(DEVELOPMENT if sys.argv[1:] else TEST)
