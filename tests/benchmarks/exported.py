"""ONNX files that take the waveform: agreement with `apply`, and speed beside librosa.

    python -m tests.benchmarks.exported agreement PYTHON [--node NODE_MODULES] [--models NAME ...]
    python -m tests.benchmarks.exported speed

PYTHON is an interpreter with only onnxruntime and NumPy, and NODE_MODULES holds onnxruntime-node.
Models are trained on the reference data's TIMIT sample, and hear its clips of other languages.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import onnxruntime
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import phonotope
from phonotope.audio.files import read_audio
from phonotope.store.export import export_model

REFERENCE = Path(os.environ.get("PHONOTOPE_REFERENCE_DATA", ""))
PEER = Path(__file__).with_name("onnx_peer.py")
RATE, SECONDS = 16_000, (0.1, 10, 600)
PEAKS = {"quiet": 0.005, "loud": 1.0}
MODELS = {
    "kmeans": ("kmeans", {"params": {"n_clusters": 100}}),
    "som": ("som", {"features": "mfcc-context"}),
    "lvq": ("lvq", {"features": "mfcc-context"}),
    "moe": ("moe", {}),
    "gmm": ("gmm", {"features": "logmel", "normalise": "speaker"}),
    **{
        name: ("kmeans", {"params": {"n_clusters": 500}, "features": name})
        for name in ("whisper", "whisper-base", "wav2vec2")
    },
}


def ten_minutes():
    paths = sorted((REFERENCE / "languages").rglob("*.opus"))[::2]
    return np.concatenate([read_audio(path, RATE) for path in paths])[: SECONDS[-1] * RATE]


def excerpt(sound, seconds):
    """From the middle."""
    count = round(seconds * RATE)
    return sound[(len(sound) - count) // 2 :][:count]


def exported(name, path):
    method, choices = MODELS[name]
    recordings = sorted((REFERENCE / "timit").rglob("*.WAV"))[::4]
    model = phonotope.train(method, *recordings, **choices)
    export_model(model, path, from_audio=True)
    return model


def agreement(options, folder):
    sound, sounds = ten_minutes(), {}
    for seconds in options.seconds:
        samples = excerpt(sound, seconds)
        for level, peak in PEAKS.items():
            sounds[f"{seconds:g} s {level}"] = samples * np.float32(peak / np.abs(samples).max())
    np.savez(folder / "sounds.npz", **sounds)
    for name in options.models:
        path = folder / f"{name}.onnx"
        model = exported(name, path)
        command = [options.python, "-P", PEER, path, folder / "sounds.npz", folder / "out.npz"]
        subprocess.run(command, check=True)
        results = [
            (case, prediction, sounds[case])
            for case, prediction in np.load(folder / "out.npz").items()
        ]
        if options.node:
            samples = excerpt(sound, 10)
            results.append(("10 s in Node", from_node(path, samples, options.node), samples))
        print(f"{name}: {path.stat().st_size / 1e6:.1f} MB")
        for case, prediction, samples in results:
            same = prediction == model.apply(samples, rate=RATE).astype(str)
            print(f"  {case:14} {same.mean():8.3%} of {len(same):,} frames", flush=True)


def from_node(path, samples, modules):
    samples.tofile(raw := path.with_suffix(".f32"))
    command = ["node", PEER.with_suffix(".js"), path, raw]
    printed = subprocess.check_output(command, env=os.environ | {"NODE_PATH": modules})
    return np.array(json.loads(printed))


def librosa_rows(samples):
    """The same 39 columns, but without level normalisation, which librosa does not have."""
    cepstra = librosa.feature.mfcc(
        y=librosa.effects.preemphasis(samples),
        sr=RATE,
        n_mfcc=13,
        n_fft=512,
        win_length=320,
        hop_length=160,
        window="hamming",
        center=False,
        n_mels=26,
        fmin=20,
        htk=True,
    )
    deltas = [librosa.feature.delta(cepstra, width=5, order=order) for order in (1, 2)]
    return np.vstack([cepstra, *deltas]).T


def speed(options, folder):
    """MFCCs, scaling and the nearest of 100 centres. Each library uses its default threads."""
    sound = ten_minutes()
    exported("kmeans", folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    peer = make_pipeline(StandardScaler(), KMeans(100, n_init=1, random_state=0))
    peer.fit(librosa_rows(excerpt(sound, 60)))
    for seconds in SECONDS:
        samples = excerpt(sound, seconds)
        ours = fastest(lambda sound: session.run(["prediction"], {"waveform": sound}), samples)
        theirs = fastest(lambda sound: peer.predict(librosa_rows(sound)), samples)
        print(
            f"{seconds:5g} s: ONNX {1000 * ours:.2f} ms, librosa with scikit-learn "
            f"{1000 * theirs:.2f} ms, {theirs / ours:.1f} times as fast"
        )


def fastest(work, samples):
    time.sleep(0.5)  # The other library's threads stop spinning.
    seconds = []
    for _ in range(10):
        start = time.perf_counter()
        work(samples)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    jobs = parser.add_subparsers(required=True)
    jobs.add_parser("speed").set_defaults(job=speed)
    agreeing = jobs.add_parser("agreement")
    agreeing.add_argument("python")
    agreeing.add_argument("--node")
    agreeing.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    agreeing.add_argument("--seconds", nargs="+", type=float, default=SECONDS)
    agreeing.set_defaults(job=agreement)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        chosen.job(chosen, Path(scratch))
