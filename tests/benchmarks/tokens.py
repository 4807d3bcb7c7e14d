"""An hour of labelled speech to a table of tokens: `python -m tests.benchmarks.tokens`.

The hour is the bundled English speech with its phones and words, in copies that each have their own
faint noise, so that no features come from the cache. Each time is that of the whole command.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile

from phonotope_resources import EXAMPLES
from tests.benchmarks.material import timed

JOBS = {
    "Formants of the vowels, normalised": (
        "--features formants --where broad_class=vowel --normalise speaker"
    ),
    "MFCCs of all phones, at three points": "--features mfcc --pool points:3",
}


def write_corpus(folder, seconds):
    """Each round of copies is one speaker's. Returns the seconds that were written."""
    rng, written = np.random.default_rng(0), 0.0
    sources = sorted((EXAMPLES / "english").rglob("*.flac"))
    for number in range(10**6):
        if written >= seconds:
            break
        speaker, source = (
            folder / f"speaker{number // len(sources)}",
            sources[number % len(sources)],
        )
        speaker.mkdir(parents=True, exist_ok=True)
        samples, rate = soundfile.read(source)
        samples += rng.normal(0, 1e-4, len(samples))
        soundfile.write(speaker / f"{source.stem}.wav", samples.clip(-1, 1), rate)
        for labels in source.parent.glob(f"{source.stem}.*"):
            if labels != source:
                shutil.copy(labels, speaker)
        written += len(samples) / rate
    return written


def table_of(corpus, options, output):
    """Runs the command, and returns the number of rows that it wrote."""
    command = [sys.executable, "-m", "phonotope_app.cli", "features", corpus, "--per", "segment"]
    subprocess.run([*command, *options.split(), "-o", output], check=True, capture_output=True)
    return len(output.read_text("utf-8").splitlines()) - 1


@click.command(help=__doc__)
@click.option("--minutes", default=60.0)
def main(minutes):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["PHONOTOPE_HOME"] = str(folder / "home")
        seconds = write_corpus(folder / "corpus", 60 * minutes)
        print(f"{seconds / 60:.1f} minutes of speech. The target is 10 s for an hour.")
        warm_up = folder / "warm-up"
        warm_up.mkdir()
        source = next((EXAMPLES / "english").rglob("*.flac"))
        for path in source.parent.glob(f"{source.stem}.*"):
            shutil.copy(path, warm_up)
        for number, (name, options) in enumerate(JOBS.items()):
            table_of(warm_up, options, folder / "warm-up.csv")  # Compiles the kernels.
            with timed(name):
                rows = table_of(folder / "corpus", options, folder / f"{number}.csv")
            print(f"    {rows:,} tokens")


if __name__ == "__main__":
    main()
