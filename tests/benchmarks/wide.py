"""All else that a user waits for: `python -m tests.benchmarks.wide [python commands corpus]`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile

import phonotope
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.jobs.training import train
from phonotope.numerics.kmeans_plusplus import plusplus_start
from phonotope.spec import RunSpec
from tests.benchmarks.material import RATE, frames, speech

SIZES = (300, 100_000, 200_000, 2_000_000)


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def command(name, *words):
    """Its time and its peak of memory."""
    began, peak = time.perf_counter(), 0
    program = Path(sys.executable).with_name("phonotope")
    process = psutil.Popen(
        [program, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert not process.returncode, process.stderr.read()
    print(f"{name:58}{time.perf_counter() - began:8.2f} s{peak / 1e6:8.0f} MB", flush=True)


def python(work):
    def fit(method, **params):
        return lambda X, y: phonotope.create(method, random_state=0, **params).fit(X, y)

    X, y = frames(SIZES[-1])
    gapped, mapped = X.copy(), fit("som")(X[:100_000], None)
    gapped[::10, 3] = np.nan
    tasks = {
        "SOM": fit("som"),
        "SOM, a gap in every tenth row": lambda X, y: fit("som")(gapped[: len(X)], y),
        "k-means++ start, 256": lambda X, y: plusplus_start(X, 256, np.random.default_rng(0)),
        "k-means, 256, 25 iterations": fit("kmeans", n_clusters=256, max_iter=25),
        "LBG, 256": fit("lbg", n_clusters=256),
        "Fuzzy k-means, 8, 25 iterations": fit("fuzzy-kmeans", max_iter=25),
        "GMM, 8 full, 10 iterations": fit("gmm", max_iter=10),
        "PCA": fit("pca"),
        "LVQ start": fit("lvq", warm_up=0, n_steps=0),
        "LVQ": fit("lvq"),
        "A map's quantization error": lambda X, y: mapped.score(X),
    }
    print(f"{'Seconds, by rows':36}", *(f"{size:10,}" for size in SIZES))
    for name, task in tasks.items():
        task(X[:3000], y[:3000])
        print(f"{name:36}", *(f"{seconds(task, X[:n], y[:n]):10.3f}" for n in SIZES), flush=True)
    np.save(work / "rows.npy", X[:200_000])
    queue = Queue()
    for method, params in (("som", {"epochs": 400}), ("kmeans", {"n_clusters": 256}), ("gmm", {})):
        spec = RunSpec(
            method=method, paths=(str(work / "rows.npy"),), params=params, scaling="none"
        )
        for _ in range(2):
            job = queue.add(Job("run", train, spec))
            while job.active:
                queue.poll()
                time.sleep(0.016)
        alone = seconds(fit(method, **params), X[:200_000], None)
        print(
            f"{method} watched from another process: "
            f"{job.result.model.provenance['seconds']:.2f} s; fit {alone:.2f} s"
        )
    queue.close()


def commands(work):
    X, y = frames(SIZES[-1])
    for size in (300, 100_000, 2_000_000):
        np.savez(rows := work / "rows.npz", X=X[:size], label=y[:size])
        for method in ("som", "lvq"):
            command(
                f"train {method}, {size:,} rows ({X[:size].nbytes / 1e6:.0f} MB)",
                "train",
                method,
                rows,
                "-o",
                work / "a.npz",
            )
        command(f"evaluate, {size:,} rows", "evaluate", work / "a.npz", rows)
        command(f"apply to CSV, {size:,} rows", "apply", work / "a.npz", rows, "-o", work / "a.csv")
    np.savetxt(work / "rows.csv", X[:200_000], "%.5f", ",")
    command("info, a CSV file of 200,000 rows", "info", work / "rows.csv")
    for suffix in ("onnx", "mat"):
        command(f"export .{suffix}", "export", work / "a.npz", "-o", work / f"a.{suffix}")


def corpus(work):
    sound = speech(1200)
    for number in range(3600):
        (folder := work / "speech" / f"speaker{number % 60}").mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{number}.wav", sound[number * 5000 :][: 10 * RATE], RATE)
    for name in ("first", "cached"):
        command(f"info, 10 hours in 3,600 files, {name}", "info", work / "speech")
    command(
        "train som on them (560 MB of frames)",
        "train",
        "som",
        work / "speech",
        "-o",
        work / "a.npz",
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("python", "commands", "corpus"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PHONOTOPE_HOME"] = str(Path(folder, "home"))
            globals()[part](Path(folder))
