"""Large inputs, made from speech that nothing was tuned on."""

import time
from contextlib import contextmanager

import numpy as np
import soundfile

from phonotope.audio.files import read_audio
from phonotope.data.frontend import Features
from phonotope_resources.rebuild.debian import speech_files

RATE = 16_000


def speech(seconds):
    """Czech dialogue, over again if need be."""
    pieces, files = [], iter(speech_files("fillets-ng-data-cs"))
    while sum(map(len, pieces)) < min(seconds, 1200) * RATE:
        pieces.append(read_audio(next(files), RATE))
    return np.resize(np.concatenate(pieces), int(seconds * RATE))


def frames(rows):
    """Standardised MFCCs, repeated with noise past 20 minutes, and one of 20 classes for each."""
    X = Features("mfcc").build().frames(speech(min(rows / 100 + 1, 1200)))
    X, random = (X - X.mean(axis=0)) / X.std(axis=0), np.random.default_rng(0)
    X = np.resize(X, (rows, X.shape[1]))
    X[120_000:] += 0.2 * random.standard_normal(X[120_000:].shape, dtype=np.float32)
    return X, (X @ random.standard_normal((X.shape[1], 20), dtype=np.float32)).argmax(axis=1)


def long_recording(path, hours):
    piece = speech(600)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _ in range(round(6 * hours)):
            file.write(piece)
    return path


@contextmanager
def timed(name):
    began = time.perf_counter()
    yield
    print(f"{name:58}{time.perf_counter() - began:8.2f} s", flush=True)
