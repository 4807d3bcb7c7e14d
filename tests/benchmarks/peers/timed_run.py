"""One contender's turn at one case, in a process of its own, so that no thread pool lingers."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from tests.benchmarks.peers.cases import all_cases

WORTH_REPEATING = 4.0


def main(work, number, name):
    warnings.simplefilter("ignore")
    case = all_cases(work)[number]
    X, start = np.load(work / "X.npy"), np.load(work / "start.npy")
    run = case.contenders[name](X, start, **case.settings)
    times = []
    while len(times) < 4 or (sum(times[1:]) < 0.7 and len(times) < 200):
        began = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - began)
        if len(times) > 1 and times[-1] > WORTH_REPEATING:
            break
    # The first call compiles and loads.
    print(json.dumps([np.median(times[1:]), case.judge(X, start, result, **case.settings)]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
