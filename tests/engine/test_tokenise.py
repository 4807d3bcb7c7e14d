"""Units for language-model toolkits."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import phonotope
from phonotope.base.folders import state_folder
from phonotope.data.rows import recording_rows
from phonotope.evaluation.file_analyses import FileAnalyses
from phonotope.experiments import units as tokenise
from phonotope.model.inputs import open_for, rows_for
from phonotope.spec import RunSpec
from phonotope_app.state.exports import export_answers
from tests.helpers import SPEECH, cli, refusal, small_corpus


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    phonotope.train("kmeans", SPEECH[0]).save(path := tmp_path_factory.mktemp("model") / "a.npz")
    return path


@pytest.fixture
def folder(tmp_path):
    return small_corpus(tmp_path / "speech", 2, 3)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("flags", [[], ["--dedupe"]])
def test_units_and_durations_expand_to_the_model_s_frames(model, folder, tmp_path, flags):
    cli("apply", model, folder, "-o", tmp_path / "a.jsonl", *flags)
    lines = lines_of(tmp_path / "a.jsonl")
    assert sorted(Path(line["name"]) for line in lines) == sorted(folder.rglob("*.flac"))
    for line in lines:
        frames = np.repeat(line["units"], line["durations"])
        np.testing.assert_equal(frames, phonotope.load(model).apply(line["name"]))
        assert np.diff(line["units"]).all() == bool(flags)


@pytest.mark.parametrize("suffix", ["km", "tsv"])
def test_fairseq_s_two_files_correspond_without_an_unreadable_file(model, folder, tmp_path, suffix):
    soundfile.write(folder / "speaker0/bad.wav", np.full(8000, np.nan), 16000, "FLOAT")
    output = cli("apply", model, folder, "-o", tmp_path / f"train.{suffix}")
    assert any("bad.wav" in note for note in output["notes"])
    root, *files = (tmp_path / "train.tsv").read_text().splitlines()
    assert len(files) == 6
    for entry, units in zip(files, (tmp_path / "train.km").read_text().splitlines(), strict=True):
        name, samples = entry.split("\t")
        assert int(samples) == soundfile.info(Path(root, name)).frames
        assert (
            list(map(int, units.split())) == phonotope.load(model).apply(Path(root, name)).tolist()
        )


def test_fairseq_gets_its_dictionary_and_rates(model, folder, tmp_path):
    for name in ("train.km", "valid.km"):
        notes = " ".join(cli("apply", model, folder, "-o", tmp_path / name)["notes"])
    lines = (tmp_path / "dict.km.txt").read_text().splitlines()
    assert lines == [f"{unit} 1" for unit in range(len(phonotope.load(model).prototypes))]
    rate = soundfile.info(min(folder.glob("speaker0/*"))).samplerate
    assert f"task.sample_rate={rate}." in notes and "model.label_rate=100." in notes

    soundfile.write(folder / "speaker0/cd.wav", np.sin(np.arange(44100)) / 10, 44100)
    (tmp_path / "dict.km.txt").write_text("My dictionary")
    notes = " ".join(cli("apply", model, folder, "--dedupe", "-o", tmp_path / "train.km")["notes"])
    assert "needs one sample rate" in notes and "label_rate" not in notes
    assert (tmp_path / "dict.km.txt").read_text() == "My dictionary"


def test_the_user_s_own_manifest_is_not_replaced(model, tmp_path):
    (tmp_path / "train.tsv").write_text("My manifest")
    assert "train.tsv exists" in refusal("apply", model, SPEECH[0], "-o", tmp_path / "train.km")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["My manifest"]


def test_an_interrupted_job_goes_on_and_notices_a_changed_file(
    model, folder, tmp_path, monkeypatch
):
    def crash(fraction, text):
        if fraction > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(recording_rows, "_BATCH_RECORDINGS", 1)
    answers, output = FileAnalyses(phonotope.load(model), [str(folder)]), tmp_path / "a.jsonl"
    with pytest.raises(KeyboardInterrupt):
        tokenise.export_units(answers, output, report=crash)
    assert not output.exists()
    (journal,) = state_folder("units").iterdir()
    finished = len(journal.read_bytes().split(b"\n")) - 1
    journal.write_bytes(journal.read_bytes()[:-9])
    Path(next(iter(answers))).write_bytes(SPEECH[-1].read_bytes())
    assert cli("apply", model, folder, "-o", output)["resumed"] == finished - 2 > 0
    assert cli("apply", model, folder, "-o", tmp_path / "b.jsonl")["resumed"] == 0
    assert lines_of(output) == lines_of(tmp_path / "b.jsonl") and not journal.exists()


def test_a_residual_quantizer_gives_the_codes_of_every_stage(tmp_path):
    model = phonotope.train("rvq", SPEECH[0])
    tokenise.export_units(FileAnalyses(model, [str(SPEECH[1])]), tmp_path / "a.jsonl")
    (line,) = lines_of(tmp_path / "a.jsonl")
    np.testing.assert_equal(line["codes"], model.analyse(SPEECH[1]).extra["codes"].T)


def test_the_window_s_export_writes_the_same_lines(model, folder, tmp_path):
    control = SimpleNamespace(report=lambda fraction, text: None)
    spec = RunSpec(method="kmeans", paths=(str(folder),))
    export_answers(control, phonotope.load(model), spec, {}, None, tmp_path / "a.jsonl", [folder])
    cli("apply", model, folder, "-o", tmp_path / "b.jsonl")
    assert lines_of(tmp_path / "a.jsonl") == lines_of(tmp_path / "b.jsonl") != []


def test_a_model_without_units_is_refused(tmp_path):
    phonotope.train("pca", SPEECH[0]).save(tmp_path / "a.npz")
    assert "no units" in refusal("apply", tmp_path / "a.npz", SPEECH[0], "-o", tmp_path / "a.jsonl")


ROW_SETTINGS = [
    {"per": "segment", "pool": "parts:2"},
    {"per": "recording"},
    {"normalise": "speaker"},
    {"per": "segment", "normalise": "speaker", "where": {"broad_class": ["vowel"]}},
]


def units_of_training_rows(model, folder):
    """By recording, from the whole dataset as a run makes it."""
    data = rows_for(model, open_for(model, [str(folder)]))
    units = np.split(model.predict(data.X), data.first_rows[1:-1])
    return {
        str(each.path): own.tolist()
        for each, own in zip(data.corpus.recordings, units, strict=True)
    }


@pytest.mark.parametrize("settings", ROW_SETTINGS)
def test_pooled_and_normalised_rows_stream_and_resume(settings, folder, tmp_path, monkeypatch):
    def crash(fraction, text):
        if text == stage and fraction > 0.4:
            raise KeyboardInterrupt

    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "home"))
    model = phonotope.train("kmeans", folder, params={"n_clusters": 4}, **settings)
    expected, output = units_of_training_rows(model, folder), tmp_path / "a.jsonl"
    monkeypatch.setattr(recording_rows, "_BATCH_RECORDINGS", 1)
    monkeypatch.setattr(
        "phonotope.data.rows.preparation.extract_by_speaker", None
    )  # That makes a whole dataset.
    measured, measure = [], tokenise._moments
    monkeypatch.setattr(tokenise, "_moments", lambda *all: measured.append(1) or measure(*all))
    for stage in [recording_rows.MEASURING] * ("normalise" in settings) + ["Tokenising"]:  # noqa: B007
        with pytest.raises(KeyboardInterrupt):
            tokenise.export_units(FileAnalyses(model, [str(folder)]), output, report=crash)
    answers = FileAnalyses(model, [str(folder)])
    assert 0 < tokenise.export_units(answers, output).resumed < 6
    assert len(measured) == 6 * ("normalise" in settings)
    assert {line["name"]: line["units"] for line in lines_of(output)} == expected
    answers = FileAnalyses(model, [str(folder)])
    assert {name: each.units.tolist() for name, each in answers.items()} == expected


def test_a_speaker_s_new_recording_changes_what_was_resumed(folder, tmp_path, monkeypatch):
    model = phonotope.train("kmeans", folder, normalise="speaker")
    monkeypatch.setattr(tokenise.Journal, "discard", lambda _: None)
    tokenise.export_units(FileAnalyses(model, [str(folder)]), output := tmp_path / "a.jsonl")
    shutil.copy(SPEECH[-1], folder / "speaker0")
    soundfile.write(folder / "speaker1/bad.wav", np.full(8000, np.nan), 16000, "FLOAT")
    answers = FileAnalyses(model, [str(folder)])
    assert tokenise.export_units(answers, output).resumed == 3
    units = {line["name"]: line["units"] for line in lines_of(output)}
    assert units == units_of_training_rows(model, folder) and "bad.wav" in " ".join(answers.notes)


def test_a_relabelled_segment_is_not_resumed_and_its_note_is_kept(folder, tmp_path, monkeypatch):
    model = phonotope.train("kmeans", folder, per="segment", where={"broad_class": ["vowel"]})
    monkeypatch.setattr(tokenise.Journal, "discard", lambda _: None)
    tokenise.export_units(FileAnalyses(model, [str(folder)]), output := tmp_path / "a.jsonl")
    labels = next(each for each in folder.rglob("*.phn") if " s\n" in each.read_text())
    labels.write_text(labels.read_text().replace(" s\n", " iy\n"))
    answers, direct = FileAnalyses(model, [str(folder)]), FileAnalyses(model, [str(folder)])
    assert tokenise.export_units(answers, output).resumed == 5
    assert [line["units"] for line in lines_of(output)] == [
        each.units.tolist() for each in direct.values()
    ]
    assert answers.notes == direct.notes
