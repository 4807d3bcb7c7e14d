"""Labelling by simulation: `python -m tests.benchmarks.labelling [accuracy|speed|window]`.

Each span is answered with the label that fills most of it. The settings were chosen on the bundled
English prompts and CMU ARCTIC, and not on the corpora scored here.
"""

import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import phonotope
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.recordings import Tier
from phonotope.data.rows.dataset import Column
from phonotope.data.rows.keys import rows_in
from phonotope.data.rows.row_context import RowContext
from phonotope.data.sources import open_source
from phonotope.labelling.relabelling import label_of
from phonotope.labelling.review import suspects
from phonotope.labelling.session import LabellingSession
from phonotope.spec import RunSpec
from phonotope.training.partition import open_selected

DATA = Path(os.environ.get("PHONOTOPE_REFERENCE_DATA", "."))
SEEDS = range(3)


def opened(path):
    return open_selected(RunSpec(method="", paths=(str(path),), features="whisper-base"))[0]


def answer(data, spans, codes):
    for span in spans:
        rows = rows_in(data, [span])
        if len(own := data.label.codes[rows & (data.label.codes >= 0)]):
            codes[rows] = np.bincount(own).argmax()
    return Column(codes, data.label.names)


def right(data, codes):
    return (codes == data.label.codes)[data.label.codes >= 0].mean()


def simulate(data, count, how, seed):
    """The accuracy of the tier in the window, and of the model that `train spread` saves."""
    session, codes, asked = LabellingSession(data, seed), np.full(len(data), -1, np.int32), []
    while len(asked) < count:
        if how == "random":
            spans = [session.random_span(asked) for _ in range(count)]
        else:
            size = count if how == "one round" else count // (10 if asked else 2)
            spans = session.suggest(min(size, count - len(asked)), asked)
        if not spans:
            break
        asked += spans
        session.learn(answer(data, spans, codes))
    learner = phonotope.create("spread")
    learner.row_context = RowContext.of(data, np.arange(len(data)))
    saved = learner.fit(np.asarray(data.X), codes).predict(np.asarray(data.X))
    return right(data, session.spread_labels().codes), right(data, saved)


def swapped_labels_found(data, seed):
    """Of the top 5% of the ranking, the fraction that are among the 5% of labels swapped."""
    rng, name, swapped, recordings = np.random.default_rng(seed), data.label_name, set(), []
    for recording in data.corpus.recordings:
        tier = recording.tiers[name]
        labels = list(tier.labels)
        for index in np.flatnonzero(rng.random(len(labels)) < 0.05):
            labels[index] = rng.choice([x for x in data.label.names if x != labels[index]])
            swapped.add((recording.name, tier.starts[index]))
        recordings.append(replace(recording, tiers={name: replace(tier, labels=tuple(labels))}))
    changed = replace(data, corpus=data.corpus.only(recordings))
    ranking = suspects(changed, LabellingSession(data).space, name)
    return np.mean([each.interval[:2] in swapped for each in ranking[: len(ranking) // 20]])


def accuracy():
    for path in (
        DATA / "timit",
        *sorted(each for each in (DATA / "voxangeles").iterdir() if each.is_dir()),
    ):
        data = opened(path)
        print(f"{path.name}: {len(data):,} frames, {len(data.label.names)} labels")
        for count in (100, 300, 1000):
            for how in ("random", "one round", "rounds"):
                tier, saved = np.mean([simulate(data, count, how, seed) for seed in SEEDS], axis=0)
                print(f"  {count:5} answers, {how:9}: tier {tier:.1%}, saved model {saved:.1%}")
        found = np.mean([swapped_labels_found(data, seed) for seed in SEEDS])
        print(f"  swapped labels among the top 5%: {found:.1%}")


def speed():
    """On an hour of frames: the bundled English speech repeated, with noise added."""
    one = opened("example:english")
    copies = round(3600 / (len(one) * one.hop))
    rows, recordings = np.tile(np.arange(len(one)), copies), len(one.recording.names)
    X = np.asarray(one.X)[rows]
    X += 0.3 * X[:5000].std(axis=0) * np.random.default_rng(0).standard_normal(X.shape, np.float32)
    codes = one.recording.codes[rows] + recordings * (np.arange(len(rows)) // len(one))
    recording = Column(codes, tuple(map(str, range(recordings * copies))))
    data = replace(
        one, X=X, label=one.label.take(rows), speaker=None, recording=recording, time=one.time[rows]
    )
    LabellingSession(one).suggest(5)

    def timed(name, work):
        began = time.perf_counter()
        result = work()
        print(f"{name}: {1000 * (time.perf_counter() - began):.0f} ms")
        return result

    session = timed(f"Preparing {len(data):,} frames", lambda: LabellingSession(data))
    spans = timed("300 first questions", lambda: session.suggest(300))
    labels = answer(data, spans, np.full(len(data), -1, np.int32))
    timed("The whole tier", lambda: (session.learn(labels), session.spread_tiers()))
    timed("The next question", lambda: (session.learn(labels, quickly=True), session.suggest(1)))
    timed("Similar spans", lambda: session.similar(spans[0]))


def window():
    """The real window on an hour of speech with 300 answers, from a key to the drawn result.

    The hour is copies of the bundled English recordings, whose features are cached after one run.
    """
    from PySide6.QtWidgets import QApplication

    from tests.app.driver import Driver

    application, one = QApplication([]), open_source(["example:english"], {})
    with tempfile.TemporaryDirectory() as folder:
        truth = {}
        for copy in range(round(3600 / one.seconds)):
            (own := Path(folder, f"speaker{copy}")).mkdir()
            for each in one.recordings:
                shutil.copy(each.path, own)
                truth[f"{own.name}/{each.path.stem}"] = each.tiers["phones"]
        user = Driver()
        try:
            user.open(folder)
            _time_window(user, truth)
        finally:
            user.window.shut()
    application.quit()


def _time_window(user, truth):
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    from tests.app.driver import wait

    labels, strip, times = user.window.labels, user.window.strip, defaultdict(list)
    asking, corpus = labels.asking, user.workspace.data.corpus
    print(f"{len(corpus.recordings):,} recordings, {corpus.seconds / 60:.0f} min")

    def drawn(name, began, condition=lambda: True):
        user.until(condition)
        user.window.repaint()
        times[name].append(1000 * (time.perf_counter() - began))

    def true_label():
        user.until(lambda: asking.question)
        name, start, end = asking.question.interval
        return label_of(truth[name], start, end) or "sil"

    answered = {}
    for name in np.random.default_rng(0).choice(list(truth), 300, replace=False).tolist():
        tier, at = truth[name], slice(middle := len(truth[name]) // 2, middle + 1)
        answered[name] = Tier(tier.starts[at], tier.ends[at], tier.labels[at])
    data = user.workspace.data
    answers = with_edited_tiers(
        data.annotations, data.opened.files, labels.labelling.tier, answered
    )
    data.annotate("earlier answers", answers)
    user.command("Ask me")
    assert "weights" not in user.workspace.messages.shown, "Run `phonotope fetch whisper-base`."
    user.settle()
    field = user.tabs.front.ask.bar.field
    for _ in range(15):
        field.setText(true_label())
        began = time.perf_counter()
        QTest.keyClick(field, Qt.Key.Key_Return)
        drawn("The next question", began, lambda: asking.question and strip.state.sound)
        drawn("The tier", began, lambda: asking.spread_version == asking.answers.version)
        wait(200)
    for index in range(10):
        began = time.perf_counter()
        strip.tiers.activate_named("spread")
        strip.tiers.set_label(0, f"edit {index}")
        drawn("An edit to the model's tier", began)
        user.settle()
    for _ in range(10):
        began, before = time.perf_counter(), labels.similar.matches
        user.command("Find similar spans")
        drawn("Similar spans", began, lambda before=before: labels.similar.matches is not before)
        user.settle()
    for name, each in times.items():
        print(f"{name}: median {np.median(each):.0f} ms, slowest {max(each):.0f} ms")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "speed", "window"]:
        {"accuracy": accuracy, "speed": speed, "window": window}[part]()
