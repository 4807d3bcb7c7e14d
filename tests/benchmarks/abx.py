"""ABX error and its time, beside fastabx, on the same tokens and triplets.

    python -m tests.benchmarks.abx PYTHON [CORPUS]

PYTHON is an interpreter that has fastabx, which needs Python 3.12 and PyTorch. CORPUS is TIMIT in
the reference data by default. Its first six speakers are used, so that neither side samples X.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import phonotope
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from phonotope.evaluation import abx

PEER = """
import json, sys, time
import numpy as np, polars, torch
from fastabx import Dataset, Score, Task
from fastabx.accessor import InMemoryAccessor

given = np.load(sys.argv[1])
ends = given["lengths"].cumsum().tolist()
indices = dict(enumerate(zip([0, *ends], ends)))
labels = polars.DataFrame({"phone": given["classes"], "speaker": given["speakers"]})
started, found = time.perf_counter(), {}
for name, condition in [("abx", "across"), ("abx_within", "by")]:
    frames = torch.from_numpy(given["frames"].copy())
    accessor = InMemoryAccessor(indices, frames, torch.device("cpu"))
    task = Task(Dataset(labels, accessor), on="phone", **{condition: ["speaker"]})
    found[name] = Score(task, "angular", progress=False).collapse(levels=["speaker"])
print(json.dumps([found, time.perf_counter() - started]))
"""


def fastabx(python, vectors, speakers):
    """Its two errors, and the seconds that it took after starting and loading."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            path := Path(folder, "tokens.npz"),
            frames=vectors[np.concatenate([each.frames for each in speakers])],
            lengths=np.concatenate([each.lengths for each in speakers]),
            classes=np.concatenate([each.classes for each in speakers]),
            speakers=np.repeat(np.arange(len(speakers)), [len(each.lengths) for each in speakers]),
        )
        return json.loads(subprocess.check_output([python, "-c", PEER, path]))


def main(python, corpus=None):
    corpus = corpus or Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit")
    model = phonotope.train("kmeans", corpus, params={"n_clusters": 100})
    data = extract(open_source([corpus], {}), model.features)
    speakers = abx.sample_tokens(data, np.arange(len(data)))[: abx.MAX_X_SPEAKERS + 1]
    X = np.asarray(data.X)
    analysis, standardised = model.analyse(X), ((X - X.mean(axis=0)) / X.std(axis=0))
    coded = [abx.Tokens(analysis.units[s.frames], s.lengths, s.classes) for s in speakers]
    print(f"{sum(len(each.lengths) for each in speakers):,} tokens of {len(speakers)} speakers")
    cases = {"MFCC frames": (standardised, speakers), "100 units": (model.prototypes, coded)}
    for name, (vectors, tokens) in cases.items():
        abx.abx_errors(vectors, tokens[:1])  # Compiles or loads the kernels.
        started = time.perf_counter()
        ours = abx.abx_errors(vectors, tokens)
        seconds = time.perf_counter() - started
        theirs, peer_time = fastabx(python, vectors, tokens)
        for key in ours:
            print(f"{name}, {key}: {ours[key]:.6f}; fastabx {theirs[key]:.6f}")
        print(f"{name}: {seconds:.2f} s; fastabx {peer_time:.2f} s; {peer_time / seconds:.1f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
