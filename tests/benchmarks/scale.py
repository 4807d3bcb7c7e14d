"""Peak memory on a corpus larger than memory: `python -m tests.benchmarks.scale FOLDER [HOURS]`.

The corpus is the bundled English speech in 30 s files, each at another speed and with its own
noise. It is written into FOLDER once; 30 hours take 3.5 GB.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr

from phonotope_resources import EXAMPLES

RATE, FILE_SECONDS, SPEAKERS = 16_000, 30, 40


def write_corpus(folder, hours):
    prompts = [
        (soundfile.read(path, dtype="float32")[0], path.with_suffix(".phn").read_text().split())
        for path in sorted((EXAMPLES / "english").rglob("*.flac"))
    ]
    for number in range(round(hours * 3600 / FILE_SECONDS)):
        path = folder / f"speaker{number % SPEAKERS:02}" / f"take{number}.wav"
        if path.exists():
            continue
        rng, speed = np.random.default_rng(number), 0.9 + 0.2 * (number % SPEAKERS) / SPEAKERS
        parts, lines, length = [], [], 0
        while length < FILE_SECONDS * RATE * speed:
            samples, words = prompts[rng.integers(len(prompts))]
            for start, end, label in zip(words[::3], words[1::3], words[2::3], strict=True):
                times = (round((length + int(each)) / speed) for each in (start, end))
                lines.append(" ".join([*map(str, times), label]))
            parts.append(samples)
            length += len(samples)
        sound = soxr.resample(np.concatenate(parts), RATE * speed, RATE, "QQ")
        sound += (rng.random(len(sound), np.float32) - 0.5) * 0.002
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".phn").write_text("\n".join(lines))
        soundfile.write(path, sound.clip(-1, 1), RATE)


def measure(*words):
    began = time.perf_counter()
    command = [sys.executable, "-m", "phonotope_app", *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        result = json.loads(process.stdout.read())
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9
    seconds = time.perf_counter() - began
    print(*words[:2], f"{seconds:.0f} s, {peak:.2f} GB", *result["notes"], flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write_corpus(corpus := folder / "corpus", float(sys.argv[2]) if len(sys.argv) > 2 else 30)
    for method in os.environ.get("METHODS", "som kmeans lvq moe").split():
        measure("train", method, corpus, "--features", "mfcc-context", "-o", folder / "model.npz")
