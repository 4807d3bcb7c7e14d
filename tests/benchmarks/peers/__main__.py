"""Times Phonotope and its peers in turn, on the same speech frames, start and iterations."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from llvmlite import binding

from phonotope.audio.files import read_audio
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from tests.benchmarks.peers.cases import SLOW, all_cases


def frames(corpus, case):
    rows, columns, _ = case.size
    name = "whisper" if case.encoder else "mfcc-context" if columns > 39 else "mfcc"
    X = extract(corpus, Features(name)).X
    if len(X) < rows:
        sys.exit(f"The speech gives only {len(X):,} frames; name more with --speech.")
    X = np.array(X[np.arange(rows) * (1 if rows > 1000 else len(X) // rows)])[:, :columns]
    if case.encoder:
        return X
    return (X - X.mean(axis=0, dtype=float).astype("f")) / X.std(axis=0, dtype=float).astype("f")


def time_contender(work, number, name, options):
    """The median time and the quality. faiss gets the better of two choices of BLAS kernel."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment |= {
        "OMP_NUM_THREADS": str(options.threads),
        "NUMBA_NUM_THREADS": str(options.threads),
    }
    choices = [{}]
    if name == "faiss":
        wide = binding.get_host_cpu_features().get("avx512f")
        choices.append({"OPENBLAS_CORETYPE": "SkylakeX" if wide else "Haswell"})
    command = [
        sys.executable,
        "-m",
        "tests.benchmarks.peers.timed_run",
        str(work),
        str(number),
        name,
    ]
    results = []
    for choice in choices:
        try:
            done = subprocess.run(
                command,
                env=environment | choice,
                capture_output=True,
                text=True,
                timeout=options.timeout,
            )
        except subprocess.TimeoutExpired:
            results.append((np.inf, f"two runs took over {options.timeout} s"))
            continue
        failure = (np.inf, "failed: " + done.stderr.strip().rpartition("\n")[2])
        results.append(
            failure if done.returncode else tuple(json.loads(done.stdout.splitlines()[-1]))
        )
    return min(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as kmeans, or kmeans:100000x39x64")
    parser.add_argument("--speech", nargs="+", default=["example:english", "example:languages"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--timeout", type=int, default=60, help="seconds for one contender")
    parser.add_argument("--quick", action="store_true", help="leave out the slowest peers")
    parser.add_argument("--alone", action="store_true", help="leave out all peers")
    options = parser.parse_args()
    corpus = open_source(options.speech, {})
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for number, case in enumerate(all_cases(work)):
            title = f"{case.name}:{'x'.join(map(str, case.size))}"
            if options.cases and not title.startswith(tuple(options.cases)):
                continue
            X = frames(corpus, case)
            np.save(work / "X.npy", X)
            np.save(work / "start.npy", case.start(X))
            if "folder" in case.settings:
                (work / "wav").mkdir()
                for at, each in enumerate(corpus.recordings):
                    soundfile.write(work / "wav" / f"{at}.wav", read_audio(each.path, 16000), 16000)
            print(title, flush=True)
            times = {}
            for name in case.contenders:
                if not (options.quick and name in SLOW) and (
                    name == "phonotope" or not options.alone
                ):
                    times[name], quality = time_contender(work, number, name, options)
                    print(f"  {name:34}{times[name] * 1000:10.2f} ms   {quality}", flush=True)
            if fastest := min(set(times) & set(case.peers), key=times.get, default=None):
                ratio = times[fastest] / times["phonotope"]
                verdict = "met" if ratio >= case.target else "MISSED"
                print(f"  => {ratio:.1f}x {fastest}; target {case.target}x {verdict}", flush=True)


main()
