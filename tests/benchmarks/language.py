"""Language identification on new voices: `python -m tests.benchmarks.language [development]`."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import phonotope
from phonotope.kernels.threads import in_parallel, single_blas
from phonotope_plugins.pipelines.language.voices import in_room, not_speech, with_noise
from tests.benchmarks.voices import DEVELOPMENT, RATE, TEST, clips


def judged(model, sounds):
    front_end = model.features.build()
    with single_blas():
        each = [range(at, at + 1) for at in range(len(sounds))]
        return in_parallel(lambda at, _: model.analyse_frames(front_end.frames(sounds[at])), each)


def chosen(model, analysis):
    return model.classes[analysis.extra["probabilities"].argmax()]


def bundled(voices):
    model, rng = phonotope.load("example:language-id"), np.random.default_rng(1)
    totals = {}
    for language, source, pattern in voices:
        conditions = {"10 s": clips(source, pattern, 10, 24)}
        if language in model.classes:
            conditions["3 s"] = clips(source, pattern, 3, 80)
            rooms = (in_room(each, RATE, 0.4, 3, rng) for each in conditions["10 s"])
            conditions["room"] = [with_noise(each, RATE, 15, rng) for each in rooms]
        print(f"{language} {source:32}", end="")
        for name, sounds in conditions.items():
            found = judged(model, sounds)
            measures = {"unknown unsure": [each.verdict == "unsure" for each in found]}
            if language in model.classes:
                measures = {
                    f"{name} accuracy": [chosen(model, each) == language for each in found],
                    f"{name} coverage": [each.verdict != "unsure" for each in found],
                }
            for key, values in measures.items():
                totals.setdefault(key, []).extend(values)
                print(f" {key} {np.mean(values):.0%}", end="")
            if name == "10 s":
                cosines = [each.extra["similarities"].max() for each in found]
                print(f" cosines {np.quantile(cosines, [0.1, 0.5, 0.9]).round(2)}", end="")
        print(flush=True)
    quiet = [np.zeros(10 * RATE, "f4"), *(not_speech(10 * RATE, RATE, rng) for _ in range(49))]
    totals["not speech, unsure"] = [each.verdict == "unsure" for each in judged(model, quiet)]
    for key, values in totals.items():
        print(f"{key:20} {np.mean(values):6.1%} of {len(values)}")


def new_languages():
    """Learns Czech and Dutch from one voice each, and is scored on the other."""
    with tempfile.TemporaryDirectory() as name:
        for part, voice, count in (("train", "m", 30), ("new", "v", 24)):
            for language in ("cs", "nl"):
                (folder := Path(name, part, language, language + voice)).mkdir(parents=True)
                for at, clip in enumerate(
                    clips(f"fillets-ng-data-{language}", f"*-{voice}-*", 10, count)
                ):
                    soundfile.write(folder / f"{at}.wav", clip, RATE)
        start = time.perf_counter()
        model = phonotope.train("language-id", Path(name, "train"), holdout=0)
        print(f"Czech and Dutch learned in {time.perf_counter() - start:.0f} s")
        print(phonotope.evaluate(model, Path(name, "new")))


if __name__ == "__main__":
    bundled(DEVELOPMENT if sys.argv[1:] else TEST)
    if not sys.argv[1:]:
        new_languages()
