"""What Phonotope writes, it reads back with the same groups, roles and evidence."""

import shutil

import numpy as np
import polars
import pytest
import soundfile
import soxr

import phonotope
from phonotope import InputError
from phonotope.data.sources import open_dataset
from phonotope_plugins.readers.model_marks import MARK_TIER, mark_text
from tests.engine.test_honest_scores import RATE, assert_chance, random_recording
from tests.helpers import cli, refusal
from tests.plugins.readers.samples import AIUA, textgrid

FRAMES_PER_LABEL = 15
MEMORISING = {"params": {"n_neighbors": 1}}


def lay_out(folder, kind, seed=0):
    """Recordings under random labels."""
    rng = np.random.default_rng(seed)
    names = {
        "one recording": ["take"],
        "recordings": [f"take{number}" for number in range(6)],
        "converted copies": [f"take{number}" for number in range(6)],
        "guessed speakers": [f"{who}/take{number}" for who in "wxyz" for number in range(2)],
        "stated speakers": [f"p22{who}_00{number}" for who in range(4) for number in range(2)],
        "a test part": [
            f"{part}/take{number}" for part in ("TRAIN", "TEST") for number in range(3)
        ],
    }[kind]
    for name in names:
        random_recording(folder / f"{name}.wav", rng, 150 // len(names))
    if kind == "converted copies":
        converted(folder, folder, ".ogg", rename=lambda name: name[::-1])
    return folder


def converted(source, folder, suffix, rate=RATE, rename=str):
    folder.mkdir(exist_ok=True)
    for path in sorted(source.glob("*.wav")):
        samples = soxr.resample(soundfile.read(path)[0], RATE, rate)
        soundfile.write(folder / f"{rename(path.stem)}{suffix}", 0.7 * samples, rate)
        shutil.copy(path.with_suffix(".txt"), folder / f"{rename(path.stem)}.txt")
    return folder


def written(corpus, suffix):
    """The path of the corpus's frames in a file of that kind."""
    path = corpus.parent / f"rows{suffix}"
    if suffix == ".dat":
        model = corpus.parent / "model.npz"
        phonotope.train("kmeans", corpus, params={"n_clusters": 2}).save(model)
        cli("export", model, corpus, "-o", path.with_suffix(".cod"))
    else:
        cli("features", corpus, "-o", path)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".npz", ".dat"])
@pytest.mark.parametrize(
    "kind",
    [
        "one recording",
        "recordings",
        "converted copies",
        "guessed speakers",
        "stated speakers",
        "a test part",
    ],
)
def test_a_table_of_features_is_split_and_scored_as_its_audio_is(tmp_path, kind, suffix):
    corpus = lay_out(tmp_path / "corpus", kind)
    expected = phonotope.train("knn", corpus, **MEMORISING).scores
    scores = phonotope.train("knn", written(corpus, suffix), **MEMORISING).scores
    assert_chance(scores, 2 * FRAMES_PER_LABEL)
    assert scores.split == expected.split
    assert scores.count == expected.count or kind == "one recording"


def test_a_speech_model_is_not_scored_on_the_features_of_its_training_sound(tmp_path):
    corpus = lay_out(tmp_path / "corpus", "converted copies")
    model = phonotope.train("knn", corpus, **MEMORISING)
    scores = phonotope.evaluate(model, written(corpus, ".csv"))
    assert scores["rows"] == model.scores.count
    assert scores["accuracy"] == pytest.approx(model.scores.metrics["accuracy"], abs=0.01)


@pytest.mark.parametrize("columns", [["recording"], ["start", "end"], ["start"], []])
def test_any_trace_of_recordings_or_times_keeps_neighbours_together(tmp_path, columns):
    path = written(lay_out(tmp_path / "corpus", "recordings"), ".csv")
    header, *rows = (line.split(",") for line in path.read_text("utf-8-sig").splitlines())
    kept = [*map(header.index, [*columns, "label"]), *range(header.index("c0"), len(header))]
    if columns == ["recording"]:
        np.random.default_rng(0).shuffle(rows)
    lines = (",".join(row[column] for column in kept) for row in [header, *rows])
    path.write_text("\n".join(lines), "utf-8")
    assert_chance(phonotope.train("knn", path, **MEMORISING).scores, FRAMES_PER_LABEL)


def test_a_table_of_features_keeps_its_roles_when_its_columns_are_moved(tmp_path):
    path = written(lay_out(tmp_path / "corpus", "guessed speakers"), ".csv")
    table, before = polars.read_csv(path, infer_schema=False), open_dataset([path], {})
    table.select(table.columns[::-1]).write_csv(path)
    after = open_dataset([path], {})
    assert after.feature_names == before.feature_names[::-1]
    assert (after.label_name, after.speakers_guessed_from) == (
        "label",
        before.speakers_guessed_from,
    )


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_exported_labels_score_at_chance_and_keep_a_guess_a_guess(tmp_path, suffix):
    from phonotope.data.sources import open_source
    from phonotope.store.tier_export import export_tiers

    corpus, copy = lay_out(tmp_path / "corpus", "guessed speakers"), tmp_path / "copy"
    shutil.copytree(corpus, copy, ignore=shutil.ignore_patterns("*.txt"))
    export_tiers(open_source([corpus], {}), copy, suffix)
    scores = phonotope.train("knn", copy, **MEMORISING).scores
    assert_chance(scores, FRAMES_PER_LABEL)
    assert scores.voices == "unknown"


def test_a_model_s_own_answers_and_prototypes_are_not_taken_for_labels(tmp_path):
    corpus, model = lay_out(tmp_path / "corpus", "guessed speakers"), tmp_path / "model.npz"
    phonotope.train("lvq", corpus, params={"n_prototypes": 300}, holdout=0).save(model)
    cli("apply", model, corpus, "-o", tmp_path / "answers.csv")
    scores = phonotope.train("knn", tmp_path / "answers.csv", **MEMORISING).scores
    assert_chance(scores, FRAMES_PER_LABEL)
    assert (scores.split.kind, scores.voices) == ("speaker", "unknown")
    cli("export", model, "-o", tmp_path / "prototypes.csv")
    assert "has none" in refusal("train", "knn", tmp_path / "prototypes.csv", "-o", model)
    prototypes = open_dataset([tmp_path / "prototypes.csv"], {}, label="label")
    assert prototypes.model_labelled and len(prototypes.feature_names) == 39


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
def test_numbers_and_formulas_among_the_labels_come_back_as_labels(tmp_path, suffix):
    corpus = lay_out(tmp_path / "corpus", "recordings")
    for path in corpus.glob("*.txt"):
        path.write_text(path.read_text().replace("\tc", "\t"))
    (corpus / "take0.txt").write_text("0\t0.5\t1\n0.5\t1\t2\n")
    cli("features", corpus, "--per", "segment", "-o", path := tmp_path / f"rows{suffix}")
    data = open_dataset([path], {})
    assert len(data.feature_names) == 39 and data.label.names == ("0", "1", "2", "3")
    (corpus / "take0.txt").write_text("0\t0.5\t@U\n0.5\t1\t'=1\n")
    cli("features", corpus, "-o", path)
    assert {"@U", "'=1"} <= set(open_dataset([path], {}).label.names)


@pytest.mark.parametrize(
    ("suffix", "rate", "rename"),
    [(".mp3", RATE, str), (".wav", 44_100, str), (".ogg", 8000, lambda name: name[::-1])],
)
def test_converted_training_sound_is_recognised(tmp_path, suffix, rate, rename):
    corpus = lay_out(tmp_path / "corpus", "recordings")
    phonotope.train("knn", corpus, holdout=0).save(tmp_path / "model.npz")
    model = phonotope.load(tmp_path / "model.npz")
    copies = converted(corpus, tmp_path / "copies", suffix, rate, rename)
    assert "training rows among them" in phonotope.evaluate(model, copies)["split"]
    others = lay_out(tmp_path / "others", "recordings", seed=1)
    assert phonotope.evaluate(model, others)["split"].startswith("new data")
    mixed = phonotope.evaluate(model, copies, others)
    assert mixed["rows"] == phonotope.evaluate(model, others)["rows"]


def test_other_rows_of_the_training_recordings_are_not_called_new(tmp_path):
    corpus = lay_out(tmp_path / "corpus", "recordings")
    header, *rows = written(corpus, ".csv").read_text("utf-8").splitlines()
    for name, half in (("even", rows[::2]), ("odd", rows[1::2])):
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *half]), "utf-8")
    cli("features", converted(corpus, tmp_path / "mp3", ".mp3"), "-o", tmp_path / "mp3.csv")
    model = phonotope.train("knn", tmp_path / "even.csv", holdout=0)
    for name in ("odd", "mp3"):
        assert "new data" not in phonotope.evaluate(model, tmp_path / f"{name}.csv")["split"]


def speakers_table(path, speaker_column, rows):
    rng = np.random.default_rng(0)
    lines = [
        f"{file},{speaker},{vowel},{rng.normal(hertz, 20):.0f},{rng.normal(1500, 50):.0f}"
        for file, speaker in rows
        for vowel, hertz in 5 * [("a", 800), ("i", 300)]
    ]
    path.write_text("\n".join([f"file_name,{speaker_column},label,F1,F2", *lines]))
    return path


@pytest.mark.parametrize(
    ("column", "rows", "count", "voices"),
    [
        ("speaker_num", "a:1 b:1 c:1", 3, "unknown"),
        ("Speaker Num", "a:1 b:1 c:1", 3, "unknown"),
        ("speaker", "a:1 a:2 b:1 b:2", 4, "unknown"),
        ("speaker", "a:SPEAKER_00 b:SPEAKER_01 c:SPEAKER_00", 3, "unknown"),
        ("speaker", "a:1 b:1 c:2 d:3", 3, "new"),
        ("speaker", "a:Zoë b:ZOË c:zoe\u0308 d:Bo", 2, "new"),
        ("name", "a:wanjiru b:otieno", 2, "unknown"),
    ],
)
def test_the_speakers_of_a_table(tmp_path, column, rows, count, voices):
    path = speakers_table(tmp_path / "a.csv", column, [row.split(":") for row in rows.split()])
    assert len(open_dataset([path], {}).speaker.names) == count
    assert phonotope.train("knn", path).scores.voices == voices
    assert phonotope.train("knn", path, options={"speakers_confirmed": True}).scores.voices == "new"


def test_a_filter_on_speakers_where_there_are_none_is_explained(tmp_path):
    with pytest.raises(InputError, match="No row of the data has a speaker"):
        phonotope.train("knn", lay_out(tmp_path, "one recording"), speakers=["ann"])


@pytest.mark.parametrize(
    ("column", "suffix"), [("Datei", ".wav"), ("fname", ""), ("session", ""), ("stimulus", "")]
)
def test_shuffled_frames_are_grouped_by_any_column_of_recordings(tmp_path, column, suffix):
    frames = polars.read_csv(written(lay_out(tmp_path / "corpus", "recordings"), ".csv"))
    recordings = (polars.col("recording") + suffix).alias(column)
    frames = frames.select(recordings, "label", r"^c\d+$").sample(fraction=1, shuffle=True, seed=0)
    frames.write_csv(tmp_path / "shuffled.csv")
    scores = phonotope.train("knn", tmp_path / "shuffled.csv", **MEMORISING).scores
    assert scores.split.kind == "recording"
    assert_chance(scores, 2 * FRAMES_PER_LABEL)


def test_a_column_that_numbers_the_classes_is_no_feature_unless_chosen(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=60)
    columns = {"a": rng.random(60), "round": codes % 2, "y": codes, "label": [*"aeiu"]}
    columns["label"] = np.array(columns["label"])[codes]
    polars.DataFrame(columns).write_csv(path := tmp_path / "coded.csv")
    assert open_dataset([path], {}).feature_names == ("a", "round")
    assert "y" in open_dataset([path], {"roles": {"y": "feature"}}).feature_names


@pytest.mark.parametrize("normalise", ["speaker", "nearey"])
def test_a_normalised_model_refuses_rows_that_it_cannot_normalise(tmp_path, normalise):
    path = speakers_table(tmp_path / "a.csv", "speaker", [("a", "Ann"), ("b", "Bo"), ("c", "Cy")])
    model = phonotope.train("knn", path, normalise=normalise)
    table = polars.read_csv(path)
    assert model.apply(path).tolist() == table["label"].to_list()
    table.drop("speaker").write_csv(tmp_path / "nobody.csv")
    for use in (model.apply, lambda path: phonotope.evaluate(model, path)):
        with pytest.raises(InputError, match="no column of speakers"):
            use(tmp_path / "nobody.csv")
    hertz = table.select("F1", "F2").to_numpy()
    for use in (model.predict, model.apply):
        with pytest.raises(InputError, match="'F1' holds raw values"):
            use(hertz)
    assert model.predict(model.normaliser.of_average_speaker(hertz[:2])).tolist() == ["a", "i"]


@pytest.mark.parametrize("column", ["utterance", "session"])
def test_numbered_speakers_who_read_the_same_items_stay_whole(tmp_path, column):
    rows = [(item, speaker) for item in range(6) for speaker in (1, 2, 3)]
    path = speakers_table(tmp_path / "a.csv", "speaker", rows)
    path.write_text(path.read_text().replace("file_name", column))
    assert open_dataset([path], {}).speaker.names == ("1", "2", "3")


def test_a_model_s_tier_is_measured_as_model_labelled_and_fragments_are_not_measured(tmp_path):
    random_recording(tmp_path / "take.wav", np.random.default_rng(0), 14)
    (tmp_path / "take.txt").unlink()
    mark = mark_text(["spread"]).replace('"', '""')
    tiers = {"by-ear": AIUA, "spread": AIUA, MARK_TIER: [(0, 2, mark)]}
    (tmp_path / "take.TextGrid").write_text(textgrid(tiers))
    table = tmp_path / "tokens.csv"
    measuring = "features", tmp_path / "take.wav", "--features", "formants", "--per", "segment"
    assert "fragments" in refusal(*measuring, "-o", table)
    cli(*measuring, "--label", "spread", "-o", table)
    assert set(polars.read_csv(table)["label_source"]) == {"model-labelled"}
    assert open_dataset([table], {}).model_labelled


def test_a_score_against_a_model_s_labels_says_so_also_in_a_table(tmp_path):
    corpus, table = tmp_path / "corpus", tmp_path / "rows.csv"
    random_recording(corpus / "take.wav", np.random.default_rng(0), 14)
    (corpus / "take.txt").unlink()
    mark = mark_text(["spread"]).replace('"', '""')
    (corpus / "take.TextGrid").write_text(textgrid({"spread": AIUA, MARK_TIER: [(0, 2, mark)]}))
    assert "name it as the label: spread" in refusal(
        "train", "knn", corpus, "-o", tmp_path / "knn.npz"
    )
    cli("features", corpus, "--label", "spread", "-o", table)
    for model in (phonotope.train("knn", corpus, label="spread"), phonotope.train("knn", table)):
        assert any("model-labelled" in note for note in model.scores.notes)
