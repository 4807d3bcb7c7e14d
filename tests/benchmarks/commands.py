"""Short jobs from the command to the result: `python -m tests.benchmarks.commands PYTHON`.

PYTHON has librosa and fastersom. Each command runs in a new process with an empty cache of
features, but with its kernels compiled. Each figure is the median of five runs.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import phonotope
from tests.benchmarks.material import RATE, speech
from tests.helpers import SPEECH

PHONOTOPE = Path(sys.executable).with_name("phonotope")
PEER_SCRIPT = """
import sys
from pathlib import Path
import fastersom, librosa, numpy as np, soundfile

folder, output, rows, columns, epochs = sys.argv[1:]
shape = {"n_fft": 512, "win_length": 320, "hop_length": 160, "n_mels": 26}
parts = []
for path in sorted(Path(folder).glob("*.wav")):
    samples, rate = soundfile.read(path, dtype="float32")
    cepstra = librosa.feature.mfcc(y=samples, sr=rate, n_mfcc=13, **shape)
    deltas = [librosa.feature.delta(cepstra, width=5, order=order) for order in (1, 2)]
    parts.append(np.vstack([cepstra, *deltas]).T)
X = np.concatenate(parts)
X = (X - X.mean(axis=0)) / X.std(axis=0)
som = fastersom.SOM(int(rows), int(columns), int(epochs), device="cpu").fit(X)
np.save(output, np.asarray(som.weights_))
"""


def seconds_of(name, work, *command):
    """The first run is not counted, since it may compile."""
    times = []
    for _ in range(6):
        home = {"PHONOTOPE_HOME": tempfile.mkdtemp(dir=work)}
        began = time.perf_counter()
        subprocess.run(
            list(map(str, command)), env=os.environ | home, check=True, capture_output=True
        )
        times.append(time.perf_counter() - began)
    median = statistics.median(times[1:])
    print(f"{name:58}{median:6.2f} s", flush=True)
    return median


def main(peers, work):
    folder, model = work / "speech", work / "map.npz"
    folder.mkdir()
    for number, samples in enumerate(np.array_split(speech(300), 60)):
        soundfile.write(folder / f"{number:02}.wav", samples, RATE)
    train = (PHONOTOPE, "train", "som", folder, "-o", model, "--overwrite")
    ours = seconds_of("Five minutes of speech to a saved map", work, *train)
    trained = phonotope.load(model)
    size = (*trained.lattice.shape, phonotope.create("som").epochs)
    peer = (peers, "-c", PEER_SCRIPT, folder, work / "peer.npy", *size)
    theirs = seconds_of(f"librosa and fastersom; rows, columns, epochs {size}", work, *peer)
    print(f"The lead is {theirs / ours:.1f}×")

    short, labelled = folder / "00.wav", SPEECH[0]
    script = "import phonotope, sys; phonotope.load(sys.argv[1]).apply(sys.argv[2])"
    seconds_of("--help", work, PHONOTOPE, "--help")
    for name, source in (("that map", model), ("the bundled phone map", "example:phone-map")):
        seconds_of(f"apply, {name}", work, PHONOTOPE, "apply", source, short)
        seconds_of(
            f"A script loads and applies {name}", work, sys.executable, "-c", script, source, short
        )
        figure = ("figure", source, "-o", work / "figure.pdf", "--overwrite")
        seconds_of(f"figure, {name}", work, PHONOTOPE, *figure)
    seconds_of("evaluate, that map", work, PHONOTOPE, "evaluate", model, labelled)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
