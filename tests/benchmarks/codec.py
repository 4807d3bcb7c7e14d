"""The bundled codec beside Codec 2 (Debian's `codec2`): `python -m tests.benchmarks.codec`."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
from pystoi import stoi

import phonotope
from phonotope.audio.files import read_audio

RATE = 8000


def codec2(samples):
    """Its output at the delay that suits it best."""
    data = (32767 * samples.clip(-1, 1)).astype("<i2").tobytes()
    for program in ("c2enc", "c2dec"):
        data = subprocess.run(
            [program, "1200", "-", "-"], input=data, capture_output=True, check=True
        ).stdout
    decoded = np.append(np.frombuffer(data, "<i2") / 32767, np.zeros(1000))
    return max(stoi(samples, decoded[delay:][: len(samples)], RATE) for delay in range(80, 241, 20))


def main():
    model = phonotope.load("example:codec")
    files = sorted(Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit").rglob("SX*.WAV"))
    clips = [read_audio(path, RATE) for path in files]
    length = sum(map(len, clips)) / RATE
    print(
        f"{len(clips)} sentences; Codec 2 at 1,200 bit/s: STOI {np.mean([*map(codec2, clips)]):.3f}"
    )
    model.hook("decode")(model, model.hook("encode")(model, clips[0]))
    for quality in (1, 5, 12):
        began = time.perf_counter()
        streams = [model.hook("encode")(model, each, quality) for each in clips]
        middle = time.perf_counter()
        decoded = [model.hook("decode")(model, each)[0] for each in streams]
        speeds = length / (middle - began), length / (time.perf_counter() - middle)
        score = np.mean([stoi(*pair, RATE) for pair in zip(clips, decoded, strict=True)])
        bits = 8 * sum(len(each) - 26 for each in streams) / length
        print(
            f"quality {quality}: {bits:.0f} bit/s, STOI {score:.3f}; encodes "
            f"{speeds[0]:.0f}x, decodes {speeds[1]:.0f}x real time"
        )


if __name__ == "__main__":
    main()
