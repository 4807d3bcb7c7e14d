"""The pretrained front ends on the TIMIT sample: `python -m tests.benchmarks.encoders PART`.

`frames` and `units` time them beside transformers, run by `--peers PYTHON`. `precision` compares
int8 with float32, `blocks` compares blocks, and `growth` amounts of training speech, all across the
TRAIN speakers. `pnmi` scores 100 units on the TEST speakers.
`imported` compares our units with the peer's, for the peer's centroids.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from sklearn.metrics import pairwise_distances_argmin_min

import phonotope
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from phonotope.spec import RunSpec
from phonotope.training.runner import Runner
from tests.benchmarks.front_end_peers import run_peer
from tests.helpers import cli

TIMIT = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit")
BLOCKS = {"whisper-base": range(3, 7), "whisper-small": range(6, 11), "wav2vec2": range(3, 7)}
CLUSTERS = 500


def wav_folder(folder, count):
    """That many sentences as WAV files, and their length in seconds."""
    folder.mkdir()
    for index, path in enumerate(sorted(TIMIT.rglob("*.WAV"))[:count]):
        soundfile.write(folder / f"{index:03}.wav", *soundfile.read(path, dtype="int16"))
    return folder, sum(soundfile.info(path).duration for path in folder.iterdir())


def timed_without_cache(work, home):
    """The result and seconds of a second run, so that code and weights are already loaded."""
    for run in ("warm", "timed"):
        os.environ["PHONOTOPE_HOME"] = str(home / run)
        began = time.perf_counter()
        result = work()
    return result, time.perf_counter() - began


def compare(name, speech, ours, theirs):
    print(
        f"{name}: {speech / ours:.0f}× real time, peer {speech / theirs:.0f}×: {theirs / ours:.2f}×"
    )


def frames(options, work):
    folder, speech = wav_folder(work / "speech", options.files or 120)
    for name in options.features or ("whisper", *BLOCKS):
        features = Features(name).complete()
        job = partial(extract, open_source([folder], {}), features)
        _, seconds = timed_without_cache(job, work)
        family, settings = name.partition("-")[0], features.settings
        peer = run_peer(options.peers, family, folder, settings["model"], settings["block"])
        compare(f"Folder to {name} frames", speech, seconds, peer["seconds"])


def units(options, work):
    folder, speech = wav_folder(work / "speech", options.files or 60)

    def tokenise():
        params = {"n_clusters": CLUSTERS}
        model = phonotope.train(
            "kmeans", folder, features="wav2vec2", params=params, scaling="none", holdout=0
        )
        model.save(work / "model.npz", overwrite=True)
        cli("apply", work / "model.npz", folder, "-o", work / "units.jsonl", "--overwrite")
        return model

    model, seconds = timed_without_cache(tokenise, work)
    settings = model.features.settings
    peer = run_peer(
        options.peers, "wav2vec2_units", folder, settings["model"], settings["block"], CLUSTERS
    )
    compare(f"Folder to {CLUSTERS} wav2vec2 units", speech, seconds, peer["seconds"])
    ours, theirs = (
        np.square(pairwise_distances_argmin_min(peer["frames"], centres)[1]).sum()
        for centres in (model.prototypes, peer["centres"])
    )
    print(f"Inertia on the peer's float32 frames, ours over theirs: {ours / theirs:.3f}")


def imported(options, work):
    folder, _ = wav_folder(work / "speech", options.files or 40)
    peer = run_peer(
        options.peers, "published_units", folder, "facebook/wav2vec2-base-960h", 6, CLUSTERS
    )
    model = phonotope.from_prototypes(peer["centres"], "wav2vec2", feature_settings={"block": 6})
    ours = np.concatenate([model.apply(path) for path in sorted(folder.iterdir())])
    print(f"Imported centroids: the same unit for {np.mean(ours == peer['units']):.3%}", end=" ")
    print(f"of {len(ours):,} frames")


def across_training_speakers(method, metric, features, settings, **fields):
    """A metric over three folds of the TRAIN speakers."""
    fields |= {"paths": (str(TIMIT / "TRAIN"),), "features": features, "feature_settings": settings}
    scores = [Runner(RunSpec(method=method, fold=(k, 3), **fields)).run().scores for k in range(3)]
    return np.average([s.metrics[metric] for s in scores], weights=[s.count for s in scores])


def validate(features, **settings):
    accuracy = across_training_speakers("moe", "accuracy", features, settings)
    pnmi = across_training_speakers(
        "kmeans", "pnmi", features, settings, params={"n_clusters": 100}
    )
    print(f"{features} {settings}: moe {accuracy:.2%}, PNMI {pnmi:.3f}", flush=True)


def precision(options, work):
    for features in options.features or ("whisper", *BLOCKS):
        for each in ("float32", "int8"):
            validate(features, precision=each)


def blocks(options, work):
    for features, numbers in BLOCKS.items():
        for block in numbers:
            validate(features, block=block)


def growth(options, work):
    fields = {"params": {"n_clusters": 100, "metric": "cosine"}}
    for rows in (2000, 4000, None):
        found = [
            across_training_speakers(
                "kmeans", "pnmi", "whisper-base", {}, max_rows=rows, seed=seed, **fields
            )
            for seed in range(3)
        ]
        print(f"PNMI from {rows or 'all'} training frames: {np.mean(found):.3f}", flush=True)


def pnmi(options, work):
    for metric in ("cosine", "euclidean"):
        fields = {"features": "whisper-base", "params": {"n_clusters": 100, "metric": metric}}
        scores = [phonotope.train("kmeans", TIMIT, seed=seed, **fields).scores for seed in range(3)]
        found = ", ".join(f"{each.metrics['pnmi']:.3f}" for each in scores)
        print(f"PNMI, {metric}, three seeds: {found}. {scores[0].description}")


if __name__ == "__main__":
    parts = {
        job.__name__: job for job in (frames, units, imported, precision, blocks, growth, pnmi)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--files", type=int, help="how many sentences to time")
    parser.add_argument("--features", nargs="*", help="the front ends for `frames` or `precision`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        parts[arguments.part](arguments, Path(temporary))
