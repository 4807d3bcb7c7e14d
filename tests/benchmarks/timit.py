"""Accuracy on the TIMIT sample: `python -m tests.benchmarks.timit [PART ...]`.

`validation` is 3-fold cross-validation over the nine speakers of TRAIN, on which settings are
chosen. `test` trains on all nine and scores TEST. Further words pick systems by a part of their
name. `copies` times training with and without copies at other speeds. `sphinx` needs pocketsphinx,
`hours` transcribes three hours, and `full` trains on a corpus of TIMIT's size.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr

import phonotope
from phonotope.audio.files import read_audio
from phonotope.base.arrays import unreported
from phonotope.data.sources import open_source
from phonotope.spec import RunSpec
from phonotope.training.partition import open_data
from phonotope.training.runner import Runner
from phonotope_plugins.pipelines.transcriber.scoring import rate, spoken, tally
from tests.benchmarks.wide import command

TIMIT = str(Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit"))


CONTEXT, WHISPER = {"features": "mfcc-context"}, {"features": "whisper-base"}
TUNED_MLP = {"hidden": 400, "weight_decay": 0.5}
SYSTEMS = {
    "transcriber on whisper-base": ("transcriber", {}),
    "commonest class": ("commonest", CONTEXT),
    "lvq, euclidean": ("lvq", CONTEXT | {"params": {"metric": "euclidean"}}),
    "lvq, relevance": ("lvq", CONTEXT | {"params": {"metric": "relevance"}}),
    "lvq, matrix": ("lvq", CONTEXT),
    "lvq, no speed copies": ("lvq", CONTEXT | {"params": {"speed_copies": 0}}),
    "moe": ("moe", {}),
    "moe, no speed copies": ("moe", {"params": {"speed_copies": 0}}),
    "mlp": ("mlp", {}),
    "mlp, tuned": ("mlp", {"params": TUNED_MLP}),
    "lvq on whisper-base": ("lvq", WHISPER),
    "moe on whisper-base": ("moe", WHISPER),
    "mlp on whisper-base": ("mlp", WHISPER),
    "moe, untrained gate": ("moe", {"params": {"gate": "untrained"}}),
    "moe, random centres": ("moe", {"params": {"basis": "rows"}}),
    "moe, one expert": ("moe", {"params": {"n_experts": 1}}),
    "moe, fine-tuned": ("moe", {"params": {"fine_tune": 3}}),
    "moe, by speaker": ("moe", {"normalise": "speaker"}),
    "mlp, tuned, by speaker": ("mlp", {"params": TUNED_MLP, "normalise": "speaker"}),
    "lvq on mfcc, euclidean": ("lvq", {"params": {"metric": "euclidean"}}),
    "lvq on mfcc, matrix": ("lvq", {}),
    "moe, paper preset": ("moe", {"preset": "paper"}),
    "transcriber on mfcc-context": ("transcriber", CONTEXT),
}


def measure(path, folds, words):
    for name, (method, fields) in SYSTEMS.items():
        if words and not any(word in name for word in words):
            continue
        scores = [phonotope.train(method, path, fold=fold, **fields).scores for fold in folds]
        right, rows = np.array([own for each in scores for own in each.by_speaker.values()]).T
        line = f"{name:30}{right.sum() / rows.sum():7.2%}  by speaker {np.round(right / rows, 3)}"
        if method == "transcriber":
            rates = [each.metrics["phone_error_rate"] for each in scores]
            mean = np.average(rates, weights=[each.counts["phones"] for each in scores])
            line += f"  phone error rate {mean:.2%}"
        print(line, flush=True)


def validation(words):
    measure(Path(TIMIT, "TRAIN"), [(index, 3) for index in range(3)], words)


def test(words):
    measure(TIMIT, [None], words)


def copies(methods):
    """From the open dataset to the end of training, which includes making the copies."""

    def seconds(method, params):
        spec = RunSpec(method=method, paths=(TIMIT,), params=params, **CONTEXT)
        runner = Runner(spec, data=open_data(spec, unreported))
        began = time.perf_counter()
        for _ in runner.steps():
            pass
        return time.perf_counter() - began

    for method in methods or ("moe", "lvq"):
        # The best of three leaves out the compiling of kernels.
        pairs = [(seconds(method, {"speed_copies": 0}), seconds(method, {})) for _ in range(3)]
        plain, copied = np.min(pairs, axis=0)
        print(f"{method}: {plain:.2f} s, and {copied:.2f} s with copies ({copied / plain:.1f}×)")


def sphinx(_):
    from pocketsphinx import Decoder, get_model_path

    decoder = Decoder(
        allphone=get_model_path("en-us/en-us-phone.lm.bin"),
        lm=None,
        lw=2.0,
        beam=1e-20,
        pbeam=1e-20,
        loglevel="FATAL",
    )
    counts, folded = np.zeros(2), {"ao": "aa", "zh": "sh"}
    for each in (each for each in open_source([TIMIT], {}).recordings if not each.excluded):
        decoder.start_utt()
        decoder.process_raw(
            (32767 * read_audio(each.path, 16_000)).astype(np.int16).tobytes(), full_utt=True
        )
        decoder.end_utt()
        heard = [
            folded.get(word, word)
            for part in decoder.seg()
            if "+" not in (word := part.word.lower())
        ]
        counts += tally(spoken(each.tiers["phones"].labels), spoken(heard))
    print(f"pocketsphinx, phone_error_rate: {rate(counts):.1%}")


def hours(_):
    """The memory that transcribing one long file takes."""
    files = sorted(Path(TIMIT).rglob("*.WAV"))
    speech = np.concatenate([read_audio(path, 16_000) for path in files])
    with tempfile.TemporaryDirectory() as work:
        model, sound = Path(work, "a.npz"), Path(work, "long.wav")
        phonotope.train("transcriber", Path(TIMIT, "TEST"), holdout=0).save(model)
        with soundfile.SoundFile(sound, "w", 16_000, 1) as file:
            while file.frames < 3 * 3600 * 16_000:
                file.write(speech)
        command("Three hours", "apply", model, sound, "-o", Path(work, "long.TextGrid"))


def full(_):
    """6,300 copies at other speeds, for time and memory alone: their voices are not new."""
    files, random = sorted(Path(TIMIT).rglob("*.WAV")), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as work:
        os.environ["PHONOTOPE_HOME"] = str(Path(work, "home"))
        for number in range(6300):
            path, speaker, slowness = (
                files[number % len(files)],
                number // 10,
                random.uniform(0.9, 1.13),
            )
            folder = Path(
                work, "timit", "TRAIN" if speaker < 462 else "TEST", "DR1", f"M{speaker:03}0"
            )
            folder.mkdir(parents=True, exist_ok=True)
            soundfile.write(
                folder / path.name,
                soxr.resample(read_audio(path, 16_000), 1, slowness),
                16_000,
                format="NIST",
            )
            spans = (line.split() for line in path.with_suffix(".PHN").read_text().splitlines())
            lines = (
                f"{int(int(a) * slowness)} {int(int(b) * slowness)} {phone}\n"
                for a, b, phone in spans
            )
            (folder / path.name).with_suffix(".PHN").write_text("".join(lines))
        print(f"{open_source([Path(work, 'timit')], {}).seconds / 3600:.1f} hours")
        command(
            "Folder to an evaluated moe",
            "train",
            "moe",
            Path(work, "timit"),
            "-o",
            Path(work, "a.npz"),
        )
        print(
            f"{phonotope.load(Path(work, 'a.npz')).provenance['seconds']:.0f} s of that is training"
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (validation, test, copies, sphinx, hours, full)}
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name]([word for word in sys.argv[1:] if word not in parts])
