"""The processor time and peak memory of applying a model to files, a corpus and a long recording.

    python -m tests.benchmarks.applying CORPUS

It needs Linux. It uses only the documented interface, so earlier versions can run it.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile
from click.testing import CliRunner

import phonotope
from phonotope_app.cli import main

JOBS = ("files", "hour", "csv", "units", "evaluate")


def recordings(corpus):
    return sorted(path for path in corpus.rglob("*") if path.suffix.lower() in (".wav", ".flac"))


def prepare(corpus, folder):
    paths = recordings(corpus)
    phonotope.train("kmeans", *paths[:20], params={"n_clusters": 100}).save(folder / "model.npz")
    samples, rate = soundfile.read(paths[0], dtype="int16")
    with soundfile.SoundFile(folder / "hour.wav", "w", rate, 1) as file:
        for _ in range(3600 * rate // len(samples)):
            file.write(samples)


def measure(job, corpus, folder):
    model, paths = phonotope.load(folder / "model.npz"), recordings(corpus)

    def apply_to_corpus(output):
        words = ["apply", folder / "model.npz", corpus, "-o", folder / output, "--overwrite"]
        assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0

    work = {
        "files": lambda: [model.apply(path) for path in paths],
        "hour": lambda: model.apply(folder / "hour.wav"),
        "csv": lambda: apply_to_corpus("answers.csv"),
        "units": lambda: apply_to_corpus("units.jsonl"),
        "evaluate": lambda: phonotope.evaluate(model, corpus),
    }[job]
    seconds = []
    for _ in range(4):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(f"{job:9} {min(seconds):6.2f} s of processor time, peak {peak:4.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) == 4:
        measure(sys.argv[3], Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            prepare(Path(sys.argv[1]), Path(scratch))
            for name in JOBS:  # Each has a process of its own, so that the peak is its own.
                subprocess.run([sys.executable, __file__, sys.argv[1], scratch, name], check=True)
