"""Language identification on new voices: `python -m tests.benchmarks.language [development]`."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

import phonotope
from phonotope.audio.augmentation import not_speech
from phonotope.audio.files import read_audio
from phonotope.numerics.kernels.threads import in_parallel, single_blas
from phonotope_resources import EXAMPLES
from phonotope_resources.rebuild.language_speech import RATE, SpeechPackage, joined_clips
from tests.benchmarks.voices import DEVELOPMENT, TEST, real_voices


def judged(model, sounds):
    front_end = model.features.build()
    with single_blas():
        each = [range(at, at + 1) for at in range(len(sounds))]
        return in_parallel(lambda at, _: model.analyse(front_end.frames(sounds[at])), each)


def report(title, model, languages, sounds):
    truth, found = np.array(languages), judged(model, sounds)
    verdicts, known = np.array([each.verdict for each in found]), np.isin(truth, model.classes)
    first = np.array([model.classes[each.extra["probabilities"].argmax()] for each in found])
    wrong = np.where(known, verdicts != truth, verdicts != "unsure")
    print(
        f"{title}: of {known.sum()} in known languages, {(known & ~wrong).sum()} named rightly and "
        f"{(first == truth).sum()} ranked first; of {(~known).sum()} others, "
        f"{(wrong & ~known).sum()} named"
    )
    print("   ", dict(Counter(map("{} as {}".format, truth[wrong], verdicts[wrong]))), flush=True)


def taught(language, package, pattern):
    """A model of the bundled examples and a minute of one more language, as in Live."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, language, "voice")).mkdir(parents=True)
        for at, clip in enumerate(joined_clips(SpeechPackage(language, package, pattern, 1), 10)):
            soundfile.write(folder / f"{at}.wav", clip, RATE)
        start = time.perf_counter()
        paths = [EXAMPLES / "languages", EXAMPLES / "czech-dutch", name]
        model = phonotope.train("language-id", *paths, holdout=0)
    print(f"Eight languages learned in {time.perf_counter() - start:.0f} s")
    return model


def main(half):
    model, rng = phonotope.load("example:language-id"), np.random.default_rng(1)
    languages, paths = zip(*real_voices(half), strict=True)
    sounds = [read_audio(path, RATE) for path in paths]
    report("Whole clips", model, languages, sounds)
    report("Their first 3 s", model, languages, [each[: 3 * RATE] for each in sounds])
    noises = [np.zeros(10 * RATE, "f4"), *(not_speech(10 * RATE, RATE, rng) for _ in range(49))]
    report("Not speech", model, ["noise"] * len(noises), noises)
    model = taught("da", "ktuberling-data", "sounds/da/*")
    report("Whole clips, with Danish taught from one voice", model, languages, sounds)


if __name__ == "__main__":
    main(DEVELOPMENT if sys.argv[1:] else TEST)
