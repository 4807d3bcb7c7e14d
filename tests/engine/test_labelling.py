"""From a few answers to a whole tier, on the bundled English prompts."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

import phonotope
from phonotope.data.rows.dataset import Column
from phonotope.data.rows.keys import rows_in
from phonotope.labelling.naming import named_tiers, with_names
from phonotope.labelling.review import suspects
from phonotope.labelling.session import LabellingSession
from phonotope.labelling.tiers import frame_labels, without_short_runs
from phonotope.spec import RunSpec
from phonotope.training.partition import open_selected
from tests.helpers import SPEECH, cli, small_corpus


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    corpus = small_corpus(tmp_path_factory.mktemp("speech"), speakers=1, each=25)
    return open_selected(RunSpec(method="", paths=(str(corpus),)))[0]


def majority(data, span):
    return np.bincount(data.label.codes[rows_in(data, [span])] + 1).argmax() - 1


def answered(data, spans):
    codes = np.full(len(data), -1, np.int32)
    for span in spans:
        codes[rows_in(data, [span])] = majority(data, span)
    return Column(codes, data.label.names)


def test_answers_spread_and_are_never_asked_for_again(data):
    session = LabellingSession(data)
    spans = session.suggest(150)
    assert len(set(spans)) == 150
    session.learn(given := answered(data, spans))
    spread = frame_labels(data, session.spread_tiers()).coded_as(data.label.names)
    assert (spread == given.codes)[given.codes >= 0].all()
    assert (spread == data.label.codes)[given.codes < 0].mean() > 0.4
    assert all(each.origin == "model" for each in session.spread_tiers().values())
    later = session.suggest(30)
    assert len(set(later)) == 30 and not (rows_in(data, later) & (given.codes >= 0)).any()
    assert session.guesses(spans[0])[0].label == data.label.names[majority(data, spans[0])]


def test_suggest_and_train_spread_label_every_frame(data, tmp_path):
    (folder := tmp_path / "unlabelled").mkdir()
    for path in SPEECH[:25]:
        shutil.copy(path, folder)
    cli("suggest", folder, "-n", 150, "-o", tmp_path / "spans.csv")
    with (tmp_path / "spans.csv").open(newline="") as file:
        spans = sorted((name, float(a), float(b)) for name, a, b in list(csv.reader(file))[1:])
    for name, start, end in spans:
        label = data.label.names[majority(data, (f"speaker0/{name}", start, end))]
        with (folder / f"{name}.txt").open("a") as file:
            file.write(f"{start}\t{end}\t{label}\n")
    cli("train", "spread", folder, "-o", tmp_path / "a.npz")
    predicted = phonotope.answers(phonotope.load(tmp_path / "a.npz"), folder)["label"].to_numpy()
    assert (predicted == data.label.texts()).mean() > 0.45


def test_similar_spans_mostly_have_the_same_phone(data):
    recording = next(each for each in data.corpus.recordings if "s" in each.tiers["phones"].labels)
    tier = recording.tiers["phones"]
    index = tier.labels.index("s")
    query = recording.name, tier.starts[index], tier.ends[index]
    found = LabellingSession(data).similar(query, 10)
    assert [score for _, score in found] == sorted((score for _, score in found), reverse=True)
    assert not (rows_in(data, [span for span, _ in found]) & rows_in(data, [query])).any()
    assert sum(data.label.names[majority(data, span)] in "sz" for span, _ in found) >= 7


def test_swapped_labels_come_first(data):
    recordings, swapped = [], set()
    for recording in data.corpus.recordings:
        tier = recording.tiers["phones"]
        wrong = "s" if tier.labels[3] in ("iy", "ih", "ah", "n", "l", "r", "eh") else "aa"
        tiers = {"phones": replace(tier, labels=(*tier.labels[:3], wrong, *tier.labels[4:]))}
        recordings.append(replace(recording, tiers=tiers))
        swapped.add((recording.name, tier.starts[3]))
    changed = replace(data, corpus=data.corpus.only(recordings))
    top = suspects(changed, LabellingSession(data).space, "phones")[: len(swapped)]
    assert np.mean([each.interval[:2] in swapped for each in top]) > 0.4  # 0.04 by chance.


def test_names_merge_units_are_saved_and_make_a_tier(data, tmp_path):
    model = phonotope.train("kmeans", data.corpus.root)
    with_names(model, names := {0: "ə", 1: "ə", 5: "=1+1"}).save(tmp_path / "a.npz")
    named = phonotope.load(tmp_path / "a.npz")
    assert named.unit_names == names and "accuracy" not in named.scores.metrics
    analysis = named.analyse(SPEECH[0])
    assert analysis.label_names().tolist() == [names.get(unit, "") for unit in analysis.units]
    assert {x for tier in named_tiers(named, data).values() for x in tier.labels} == {"ə", "=1+1"}


def test_short_runs_join_their_neighbours():
    codes = np.array([1, 1, 1, 2, 3, 4, 4, 4, 1, 4, 4, 4])
    assert without_short_runs(codes, 3).tolist() == [1] * 4 + [4] * 8
