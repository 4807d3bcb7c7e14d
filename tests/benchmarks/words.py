"""Spoken digits, each speaker left out in turn: `python -m tests.benchmarks.words [dtw lvq]`."""

import os
import sys
from pathlib import Path

import numpy as np

import phonotope

DIGITS = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "digits")
SYSTEMS = {"dtw": {}, "lvq": {"per": "recording", "features": "whisper-base"}}

if __name__ == "__main__":
    for method in sys.argv[1:] or SYSTEMS:
        tallies = {}
        for index in range(6):
            model = phonotope.train(method, DIGITS, fold=(index, 6), **SYSTEMS[method])
            tallies |= model.scores.by_speaker
        right, words = np.sum([*tallies.values()], axis=0)
        each = ", ".join(f"{name} {a / b:.1%}" for name, (a, b) in sorted(tallies.items()))
        print(f"{method}: {right / words:.1%} of {words} words ({each})", flush=True)
