"""Accuracy against the level of the test speech: `python -m tests.benchmarks.level [validation]`.

Models are trained on the TIMIT sample's TRAIN speakers and scored on its TEST speakers, whose
recordings are written again as 16-bit files at other levels. With `validation`, three of the TRAIN
speakers take the place of TEST. Further words, such as `lvq:lpcc`, choose methods and front ends.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from phonotope.evaluation.evaluate import evaluate
from phonotope.spec import RunSpec
from phonotope.training.runner import Runner

TIMIT = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit")
LEVELS = {"as recorded": 0, "-30 dB": -30, "-15 dB": -15, "full scale": None}
SYSTEMS = ("moe:mfcc-context", "lvq:mfcc", "lvq:logmel", "lvq:lpcc", "moe:whisper-base")


def copy_at_level(speakers, folder, decibels):
    """Copies without the SA sentences. With None, each recording's peak is at full scale."""
    for speaker in speakers:
        own = shutil.copytree(speaker, folder / speaker.name, ignore=shutil.ignore_patterns("SA*"))
        for path in own.glob("*.WAV"):
            samples, rate = soundfile.read(path)
            gain = 1 / np.abs(samples).max() if decibels is None else 10 ** (decibels / 20)
            path.unlink()
            soundfile.write(path, np.rint(32_767 * gain * samples).astype(np.int16), rate)
    return folder


def main(words):
    train, test = sorted(TIMIT.glob("TRAIN/*/*")), sorted(TIMIT.glob("TEST/*/*"))
    if "validation" in words:
        train, test = [each for each in train if each not in train[::3]], train[::3]
    with tempfile.TemporaryDirectory() as temporary:
        training = copy_at_level(train, Path(temporary, "train"), 0)
        tests = [copy_at_level(test, Path(temporary, name), dB) for name, dB in LEVELS.items()]
        print(" " * 34 + "".join(f"{name:>13}" for name in LEVELS))
        for system in [word for word in words if ":" in word] or SYSTEMS:
            method, features = system.split(":")
            is_encoder = features.startswith(("whisper", "wav2vec2"))
            for settings in [{}] if is_encoder else [{}, {"normalise_level": False}]:
                spec = RunSpec(
                    method=method,
                    paths=(str(training),),
                    features=features,
                    feature_settings=settings,
                    holdout=0,
                )
                model = Runner(spec).run()
                scores = [evaluate(model, [folder]).metrics["accuracy"] for folder in tests]
                name = f"{system}, not normalised" if settings else system
                print(f"{name:34}" + "".join(f"{score:13.1%}" for score in scores), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
