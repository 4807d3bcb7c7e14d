"""GMLVQ against sklvq on a small table: `python -m tests.benchmarks.gmlvq PEER_PYTHON`.

sklvq 0.1.2 needs its own environment: `pip install sklvq 'scikit-learn<1.6' 'numpy<1.24'`.
Both get the same standardised rows, prototypes for each class and sigmoid. Phonotope runs with its
defaults, which take more passes than the 10 of sklvq's default solver.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import phonotope

PER_CLASS = 2


def compare(name, table, peer_python):
    X, test_X, y, test_y = train_test_split(*table, test_size=0.3, random_state=0)
    scaler = StandardScaler().fit(X)
    X, test_X, times = scaler.transform(X), scaler.transform(test_X), []
    learner = phonotope.create(
        "lvq", metric="matrix", prototypes_per_class=PER_CLASS, random_state=0
    )
    for _ in range(4):
        began = time.perf_counter()
        learner.fit(X, y)
        times.append(time.perf_counter() - began)
    seconds = np.median(times[1:])
    with tempfile.TemporaryDirectory() as work:
        rows = {"X": X, "y": y, "test_X": test_X, "test_y": test_y}
        model = {"prototypes": learner.prototypes_, "omega": learner.omega_}
        path = Path(work, "table.npz")
        np.savez(path, **rows, **model, per_class=PER_CLASS, steepness=learner.steepness)
        script = Path(__file__).with_name("sklvq_peer.py")
        peer = json.loads(subprocess.check_output([peer_python, "-I", script, path]))
    print(f"{name}, {X.shape}: Phonotope {learner.score(test_X, test_y):.1%} in {seconds:.3f} s")
    for solver, own in peer["solvers"].items():
        alike = np.corrcoef(own["relevances"], learner.relevances_)[0, 1]
        print(
            f"  sklvq, {solver}: {own['accuracy']:.1%} in {own['seconds']:.2f} s "
            f"({own['seconds'] / seconds:.1f}×); relevances correlate by {alike:.2f}"
        )
    same = np.mean(peer["answers"] == learner.predict(test_X))
    print(f"  With Phonotope's prototypes and matrix, sklvq gives {same:.0%} of its answers.")


if __name__ == "__main__":
    for name, load in (("Wine", load_wine), ("Breast cancer", load_breast_cancer)):
        compare(name, load(return_X_y=True), sys.argv[1])
