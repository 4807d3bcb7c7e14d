"""Accuracy on the TIMIT sample: `python -m tests.benchmarks.timit [frames whisper phones full]`.

All is by 4-fold cross-validation over its twelve speakers. `phones` needs pocketsphinx.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.stats import ttest_rel
from sklearn.neural_network import MLPClassifier

import phonotope
from phonotope.audio.files import read_audio
from phonotope.data.sources import open_source
from phonotope.spec import RunSpec
from phonotope.training.runner import Runner
from phonotope.training.scaling import transformed
from phonotope_plugins.pipelines.transcriber.scoring import rate, spoken, tally
from tests.benchmarks.wide import command

TIMIT = str(Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit"))


def folds(method, **fields):
    for fold in range(4):
        runner = Runner(RunSpec(method=method, paths=(TIMIT,), fold=(fold, 4), **fields))
        yield runner, runner.run().provenance


def report(name, tallies, times):
    hits, rows = np.sum(list(tallies.values()), axis=0)
    print(f"{name:34}{hits / rows:7.2%} {np.median(times):6.1f} s a fold", flush=True)
    return np.array([np.divide(*tallies[speaker]) for speaker in sorted(tallies)])


def ours(name, method, **fields):
    found = [known for _, known in folds(method, **fields)]
    tallies = {who: own for known in found for who, own in known["scores"]["by_speaker"].items()}
    return report(name, tallies, [known["seconds"] for known in found])


def theirs():
    tallies, times = {}, []
    for runner, _ in folds("commonest", features="mfcc-context"):
        data, split = runner.partition.data, runner.partition.split
        X, held = (
            transformed(data, rows, runner.preprocessing) for rows in (split.train, split.test)
        )
        began = time.perf_counter()
        network = MLPClassifier((200,), early_stopping=True, random_state=0).fit(
            X, data.label.codes[split.train]
        )
        times.append(time.perf_counter() - began)
        right, who = (
            network.predict(held) == data.label.codes[split.test],
            data.speaker.codes[split.test],
        )
        tallies |= {
            data.speaker.names[at]: (right[who == at].sum(), (who == at).sum()) for at in set(who)
        }
    return report("scikit-learn's MLPClassifier", tallies, times)


def frames():
    ours("commonest class", "commonest")
    mixture = ours("moe", "moe")
    for name, other in (("mlp", ours("mlp", "mlp")), ("MLPClassifier", theirs())):
        low, high = 100 * np.array(ttest_rel(mixture, other).confidence_interval())
        print(
            f"  moe - {name}: {100 * np.mean(mixture - other):+.2f} points ({low:+.2f} to "
            f"{high:+.2f})"
        )
    for params in ({"gate": "untrained"}, {"basis": "rows"}, {"n_experts": 1}):
        ours(f"moe {params}", "moe", params=params)
    ours("moe, paper preset", "moe", preset="paper")
    ours("mlp-mixture", "mlp-mixture")


def whisper():
    for method in ("moe", "mlp"):
        ours(f"{method} on whisper", method, features="whisper")


def phones():
    from pocketsphinx import Decoder, get_model_path

    for features in ("whisper", "mfcc-context"):
        scores = [known["scores"] for _, known in folds("transcriber", features=features)]
        for key in ("phone_error_rate", "phone_error_rate_with_silence"):
            mean = np.average([s[key] for s in scores], weights=[s["phones"] for s in scores])
            print(f"transcriber on {features}, {key}: {mean:.1%}", flush=True)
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


def full():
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
    for part in sys.argv[1:] or ("frames", "whisper", "phones", "full"):
        globals()[part]()
