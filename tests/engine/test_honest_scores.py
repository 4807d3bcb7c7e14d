"""No score may claim more than the data shows, however the data is split or the run is started."""

import shutil
import tracemalloc

import numpy as np
import polars
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binom

import phonotope
from phonotope import InputError
from phonotope.base import registry
from phonotope.data.corpus.copies import sounds_of
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.sources import open_source
from phonotope.evaluation.evaluate import evaluate
from phonotope.plugin import Method
from phonotope.spec import RunSpec
from phonotope.training.partition import open_data, select
from phonotope.training.runner import Runner
from phonotope.training.split import split
from tests.helpers import SPEECH, cli, refusal, small_corpus

RATE, CLASSES, TOKEN_SECONDS = 16_000, 4, 0.15
CLASSIFIERS = [
    each.name for each in registry.every(Method) if each.supervised and not each.pipeline
]
SPLITS = [{}, {"holdout": 0.4}, {"fold": (1, 3)}]


def random_table(path, rng, rows=160, copies=1, speakers=0):
    lines = [
        ",".join(map(str, rng.normal(size=6).round(3)))
        + f",c{rng.integers(CLASSES)}"
        + (f",s{rng.integers(speakers)}" if speakers else "")
        for _ in range(rows)
    ]
    header = "a,b,c,d,e,f,class" + (",speaker" if speakers else "")
    path.write_text("\n".join([header, *lines * copies]))
    return path


def random_recording(path, rng, tokens):
    """Vowels with random formants, under labels that were drawn independently of them."""
    sounds = []
    for _ in range(tokens):
        sound = rng.normal(0, 0.01, round(TOKEN_SECONDS * RATE))
        sound[:: rng.integers(66, 180)] += 1
        for hertz in rng.uniform((250, 900, 2400), (850, 2300, 3600)):
            sound = lfilter([1], [1, -1.965 * np.cos(2 * np.pi * hertz / RATE), 0.9653], sound)
        sounds.append(0.3 * sound / abs(sound).max())
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(sounds), RATE)
    spans = (
        f"{at * TOKEN_SECONDS:.2f}\t{(at + 1) * TOKEN_SECONDS:.2f}\tc{rng.integers(CLASSES)}\n"
        for at in range(tokens)
    )
    path.with_suffix(".txt").write_text("".join(spans))


def random_data(kind, folder, rng):
    """The path, and how many scored rows share one independent label."""
    if kind == "table":
        return random_table(folder / "table.csv", rng, speakers=4), 1
    if kind == "repeated rows":
        return random_table(folder / "table.csv", rng, copies=4), 4
    if kind == "one recording":
        random_recording(folder / "take.wav", rng, 160)
        return folder, 15
    for number in range(8):
        random_recording(folder / f"take{number}.wav", rng, 20)
        for suffix in (".wav", ".txt"):
            shutil.copy(folder / f"take{number}{suffix}", folder / f"take{number} - Copy{suffix}")
    return folder, 30


def assert_chance(scores, rows_per_label):
    trials = max(1, scores.count // rows_per_label)
    assert scores.split.held_out
    assert scores.metrics["accuracy"] <= binom.ppf(0.9999, trials, 1 / CLASSES) / trials


KINDS = ["table", "repeated rows", "one recording", "copied files"]


@pytest.mark.parametrize("method", CLASSIFIERS)
@settings(max_examples=5)
@given(kind=st.sampled_from(KINDS), asked=st.sampled_from(SPLITS), seed=st.integers(0, 999))
def test_random_labels_score_at_chance(tmp_path_factory, method, kind, asked, seed):
    path, rows_per_label = random_data(
        kind, tmp_path_factory.mktemp("data"), np.random.default_rng(seed)
    )
    features = {"features": "mfcc"} if path.is_dir() else {}
    if features and registry.find(Method, method).pool:  # It learns from whole tokens.
        features["per"], rows_per_label = "segment", max(1, rows_per_label // 15)
    model = phonotope.train(method, path, split_seed=seed, **asked, **features)
    assert_chance(model.scores, rows_per_label)
    assert phonotope.evaluate(model, path)["accuracy"] == model.scores.metrics["accuracy"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("asked", SPLITS)
def test_a_method_that_memorises_gains_nothing(tmp_path, kind, asked):
    path, rows_per_label = random_data(kind, tmp_path, np.random.default_rng(1))
    model = phonotope.train("knn", path, params={"n_neighbors": 1}, **asked)
    assert_chance(model.scores, rows_per_label)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("asked", [*SPLITS[:2], {"fold": (0, 2)}])
def test_what_a_starting_model_learned_is_never_scored(tmp_path, kind, asked):
    (folder := tmp_path / "data").mkdir()
    path, rows_per_label = random_data(kind, folder, np.random.default_rng(2))
    spec = RunSpec(method="lvq", paths=(str(path),), params={"n_prototypes": 60}, holdout=0.5)
    (first := Runner(spec)).run().save(tmp_path / "start.npz")
    learned = set(first.partition.split.train)
    start = str(tmp_path / "start.npz")
    second = Runner(RunSpec(method="lvq", paths=spec.paths, start=start, split_seed=7, **asked))
    model = second.run()
    assert learned.isdisjoint(second.partition.split.test)
    assert_chance(model.scores, rows_per_label)


def test_a_start_that_learned_everything_leaves_nothing_held_out(tmp_path):
    path = random_table(tmp_path / "a.csv", np.random.default_rng(0))
    phonotope.train("lvq", path, holdout=0).save(tmp_path / "start.npz")
    model = phonotope.train("lvq", path, start=str(tmp_path / "start.npz"))
    assert not model.scores.split.held_out
    with pytest.raises(InputError, match="starting model learned"):
        phonotope.train("lvq", path, start=str(tmp_path / "start.npz"), fold=(0, 3))


def test_copies_in_a_test_part_are_reported_and_not_scored(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("TRAIN/a", "TRAIN/b", "TEST/c"):
        random_recording(tmp_path / f"{name}.wav", rng, 12)
    soundfile.write(
        tmp_path / "TEST/d.flac", *soundfile.read(tmp_path / "TRAIN/a.wav", dtype="int16")
    )
    shutil.copy(tmp_path / "TRAIN/a.txt", tmp_path / "TEST/d.txt")
    scores = phonotope.train("knn", tmp_path).scores
    assert scores.count < 12 * 15 + 1 and "copies of training data: 1 recording" in scores.notes[0]


def test_training_sound_is_recognised_in_another_format_and_folder(tmp_path):
    corpus = small_corpus(tmp_path / "speech", speakers=1, each=5)
    model = phonotope.train("knn", corpus)
    (moved := tmp_path / "elsewhere" / "someone").mkdir(parents=True)
    for path in corpus.rglob("*.flac"):
        soundfile.write(moved / f"{path.stem}.wav", *soundfile.read(path, dtype="int16"))
        shutil.copy(path.with_suffix(".phn"), moved)
    scores = phonotope.evaluate(model, moved.parent)
    assert scores["voices"] == "heard" and scores["dataset"] == "elsewhere"
    assert scores["accuracy"] == model.scores.metrics["accuracy"]


def test_guessed_speakers_are_no_evidence_until_they_are_confirmed(tmp_path):
    corpus = small_corpus(tmp_path / "speech", each=25)
    guessed = cli("train", "knn", corpus, "-o", tmp_path / "a.npz")
    assert guessed["voices"] == "unknown" and "guessed from" in guessed["split"]
    confirmed = cli("evaluate", tmp_path / "a.npz", corpus, "--option", "speaker_from=folder-1")
    assert confirmed["voices"] == "new" and confirmed["accuracy"] == guessed["accuracy"]


@pytest.mark.parametrize("remembered, words", [(10_000, "training rows"), (20, "not known")])
def test_a_few_training_rows_are_never_called_new(tmp_path, monkeypatch, remembered, words):
    monkeypatch.setattr("phonotope.evaluation.training_record.MAX_ROWS_REMEMBERED", remembered)
    path = random_table(tmp_path / "a.csv", np.random.default_rng(0), rows=5000)
    model = phonotope.train("commonest", path, holdout=0)
    (tmp_path / "few.csv").write_text("\n".join(path.read_text().splitlines()[:11]))
    assert words in phonotope.evaluate(model, tmp_path / "few.csv")["split"]


@pytest.mark.parametrize("asked", SPLITS[1:])
def test_all_methods_are_scored_on_the_same_rows(tmp_path, asked):
    corpus, parts = str(small_corpus(tmp_path)), []
    for method in ("kmeans", "lvq"):
        spec = RunSpec(method=method, paths=(corpus,), **asked)
        opened = open_data(spec)
        parts.append(select(spec, opened).split.test.tolist())
    assert parts[0] == parts[1]


def test_timit_s_test_rows_are_the_same_for_all_methods(reference):
    scores = [phonotope.train(name, reference / "timit").scores for name in ("kmeans", "commonest")]
    assert scores[0].count == scores[1].count and scores[0].voices == "new"


def test_a_classifier_refuses_a_single_class(tmp_path):
    (tmp_path / "a.csv").write_text(
        "x,y,class\n" + "".join(f"{at},{at % 3},a\n" for at in range(30))
    )
    assert "two classes" in refusal("train", "knn", tmp_path / "a.csv", "-o", tmp_path / "a.npz")


def test_respelled_labels_lose_nothing_and_unknown_ones_are_not_errors(tmp_path):
    model = phonotope.train("knn", small_corpus(tmp_path / "train", speakers=1, each=12))
    scores = []
    for name, respell in (("plain", str), ("upper", lambda x: x.upper().replace("H#", "pau"))):
        (folder := tmp_path / name).mkdir()
        for path in SPEECH[20:24]:
            shutil.copy(path, folder)
            (folder / f"{path.stem}.phn").write_text(respell(path.with_suffix(".phn").read_text()))
        scores.append(phonotope.evaluate(model, folder))
    assert scores[0]["accuracy"] == scores[1]["accuracy"] and scores[0]["rows"] == scores[1]["rows"]
    without = phonotope.evaluate(model, tmp_path / "plain", label_mapping={"s": ""})
    assert without["rows"] < scores[0]["rows"] and 0 < without["unknown_labels"]["s"] < 0.2


def test_a_narrow_band_is_found_in_the_sound_itself(tmp_path):
    model = phonotope.train("kmeans", small_corpus(tmp_path / "train", speakers=1))
    samples, rate = soundfile.read(SPEECH[30])
    soundfile.write(
        tmp_path / "a.wav", soxr.resample(soxr.resample(samples, rate, 8000), 8000, rate), rate
    )
    assert "reaches only about" in " ".join(phonotope.evaluate(model, tmp_path / "a.wav")["notes"])
    assert "reaches only" not in " ".join(phonotope.evaluate(model, SPEECH[30])["notes"])


def test_another_unit_and_an_empty_column_are_named(tmp_path):
    rng = np.random.default_rng(0)
    formants = rng.uniform((250, 800), (800, 2400), (40, 2)).round()

    def table(name, cell):
        rows = (f"{cell(f1)},{f2},{'ai'[int(f1 < 500)]}\n" for f1, f2 in formants)
        (tmp_path / name).write_text("F1,F2,vowel\n" + "".join(rows))
        return tmp_path / name

    model = phonotope.train("lvq", table("hertz.csv", str))
    for cell, words in ((lambda f1: f1 / 1000, "another unit"), (lambda f1: "", "is empty")):
        (note,) = (x for x in phonotope.evaluate(model, table("b.csv", cell))["notes"] if "'F" in x)
        assert "'F1'" in note and words in note


def test_formants_in_kilohertz_are_refused_unless_the_model_learned_them_so():
    kilohertz = [[0.3, 2.7, 3.2]]
    model = phonotope.train("knn", "example:vowels")
    for use in (model.predict, model.predict_proba, model.apply):
        with pytest.raises(InputError, match="formants in hertz, but 'f1'"):
            use(kilohertz)
    assert model.predict([[300, 2700, np.nan], [0, 0, 0]])[0] == "iy"
    table = polars.DataFrame({"f1": [0.3, 0.7], "f2": [2.7, 1.1], "f3": [3.2, 2.5], "v": [*"ia"]})
    model = phonotope.train("knn", table, label="v", holdout=0, n_neighbors=1)
    assert model.predict(kilohertz).tolist() == ["i"]


def test_a_large_offset_keeps_its_digits(tmp_path):
    rows = (f"{1.7e9 + at % 2 + at / 1000:.3f},{at % 7},{'ab'[at % 2]}\n" for at in range(60))
    (tmp_path / "a.csv").write_text("x,y,class\n" + "".join(rows))
    model = phonotope.train("knn", tmp_path / "a.csv", params={"n_neighbors": 1})
    assert model.scores.metrics["accuracy"] == 1
    assert model.predict([[1.7e9, 3], [1.7e9 + 1, 3]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("change", ["trimmed", "resampled", "lossy"])
@pytest.mark.parametrize("recordings, tokens", [(6, 16), (1, 100)])
def test_an_altered_copy_stays_with_its_original(tmp_path, change, recordings, tokens):
    rng = np.random.default_rng(0)
    for number in range(recordings):
        random_recording(path := tmp_path / f"take{number}.wav", rng, tokens)
        samples, labels = soundfile.read(path)[0], path.with_suffix(".txt").read_text().splitlines()
        if change == "trimmed":
            skipped, copy = tokens // 4, tmp_path / f"take{number}_cut.wav"
            soundfile.write(copy, samples[round(skipped * TOKEN_SECONDS * RATE) + 2 :] / 2, RATE)
            pairs = zip(labels, labels[skipped:], strict=False)
            labels = [times[:-2] + label[-2:] for times, label in pairs]
        elif change == "resampled":
            copy = tmp_path / f"take{number}-44k.wav"
            soundfile.write(copy, soxr.resample(samples, RATE, 44_100), 44_100)
        else:
            (copy := tmp_path / "small" / f"take{number}.ogg").parent.mkdir(exist_ok=True)
            soundfile.write(copy, samples, RATE)
        copy.with_suffix(".txt").write_text("\n".join(labels))
    random_recording(tmp_path / "take0_again.wav", rng, tokens)
    corpus = open_source([tmp_path], {})
    assert len(set(sounds_of(corpus).signatures)) == recordings + 1
    for path in tmp_path.glob("take0_again.*"):
        path.unlink()
    model = phonotope.train("knn", tmp_path, params={"n_neighbors": 1}, holdout=0.4)
    assert_chance(model.scores, 30)


def test_training_rows_are_recognised_although_they_were_normalised(tmp_path):
    path = random_table(tmp_path / "a.csv", np.random.default_rng(0), rows=400, speakers=4)
    (part := tmp_path / "part.csv").write_text("\n".join(path.read_text().splitlines()[:300]))
    model = phonotope.train("knn", path, params={"n_neighbors": 1}, normalise="speaker")
    assert_chance(evaluate(model, [str(part)]), 1)


def test_a_large_table_is_not_cached_across_normalisations(tmp_path, monkeypatch):
    monkeypatch.setattr("phonotope.data.rows.extraction._MAX_IN_MEMORY_BYTES", 0)
    paths = (str(random_table(tmp_path / "a.csv", np.random.default_rng(7), speakers=4)),)
    specs = (RunSpec(method="knn", paths=paths, normalise=each) for each in ("speaker", "none"))
    assert not np.array_equal(*(open_data(spec).X for spec in specs))


def test_a_table_of_the_training_features_is_not_called_new(tmp_path):
    random_recording(path := tmp_path / "a.wav", np.random.default_rng(0), 20)
    cli("features", path, "-o", tmp_path / "rows.csv")
    scores = evaluate(phonotope.train("knn", path, holdout=0), [str(tmp_path / "rows.csv")])
    assert not scores.split.held_out


@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_an_exported_codebook_remembers_its_training_rows(tmp_path, scaling):
    path = random_table(tmp_path / "a.csv", np.random.default_rng(0), rows=300)
    first = phonotope.train("lvq", path, params={"n_prototypes": 200}, scaling=scaling)
    first.save(tmp_path / "a.npz")
    data = [] if scaling == "none" else [path]
    cli("export", tmp_path / "a.npz", *data, "-o", start := tmp_path / "b.cod")
    table = start.with_suffix(".dat") if data else path
    model = phonotope.train("lvq", table, start=str(start), scaling="none", split_seed=1)
    assert_chance(model.scores, 1)


def test_the_bundled_map_does_not_call_its_own_speech_new():
    assert phonotope.evaluate(phonotope.load("example:phone-map"), SPEECH[0])["voices"] == "heard"


def test_a_split_of_many_words_needs_memory_only_for_those_that_occur():
    count = 8000
    words = Column.of(f"w{index // 2}" for index in range(count))
    items = Dataset.without_features(
        count, label=words, recording=Column.of(map(str, range(count)))
    )
    tracemalloc.start()
    parts = split(items, np.arange(count), supervised=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(parts.test) == count // 5 and words.take(parts.train).present() == words.names
    assert peak < 1000 * count


def test_evaluate_scores_the_test_speakers_that_it_is_given(tmp_path):
    path = random_table(tmp_path / "a.csv", np.random.default_rng(0), speakers=4)
    model = phonotope.train("knn", path, options={"test_speakers": "s0"})
    for speaker, voices in (("s0", "new"), ("s1", "heard")):
        scores = evaluate(model, [str(path)], options={"test_speakers": speaker})
        assert list(scores.by_speaker) == [speaker] and scores.voices == voices
        assert scores.split.held_out == (voices == "new")


def test_a_row_with_a_negative_zero_is_a_copy(tmp_path):
    def table(name, *zeros):
        lines = (f"{zero},{at},{'ab'[at % 2]}" for zero in zeros for at in range(40))
        (tmp_path / name).write_text("\n".join(["x,y,class", *lines]))
        return tmp_path / name

    cli("train", "kmeans", table("first.csv", "-0.0"), "-o", model := tmp_path / "model.npz")
    assert evaluate(phonotope.load(model), [table("copy.csv", "0.0")]).split.overlap == "some"
    both = open_source([table("both.csv", "0.0", "-0.0")], {})
    assert (both.content[:40] == both.content[40:]).all()
