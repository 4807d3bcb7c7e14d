"""Corrections of aligned tiers outlast any order of aligning, editing, exporting and saving."""

import random
import re

import pytest

from phonotope_app.labelling.label_export import export_labels
from tests.app.test_aligning import interviews, parts  # noqa: F401
from tests.helpers import cli
from tests.transcribed import transcribed_corpus


class Walk:
    STEPS = ("align", "command", "label", "move", "edit_file", "export", "read", "reopen")

    def __init__(self, session, aligning, tiers, folder, suffix, output, seed):
        self.session, self.aligning, self.tiers = session, aligning, tiers
        self.folder, self.corpus, self.suffix = folder, folder / "corpus", suffix
        self.output, self.random = folder / output, random.Random(seed)
        self.labels, self.unread, self.times, self.used, self.taken = [], [], [], set(), []

    @property
    def phones(self):
        return self.session.data.recording.tiers["phones"]

    def take(self, step):
        self.taken.append(step)
        getattr(self, step)()
        self.session.settle()
        if "phones" in self.session.data.recording.tiers:
            lost = [label for label in self.labels if label not in self.phones.labels]
            lost += [time for time in self.times if abs(self.phones.starts - time).min() > 1e-6]
            assert not lost, " ".join(self.taken)
        else:
            assert not self.labels and not self.times, " ".join(self.taken)

    def align(self):
        self.aligning.align()

    def command(self):
        cli("align", self.corpus, "-o", self.output, "--overwrite", "--features", "mfcc")

    def label(self):
        if phone := self._untouched_phone():
            self.labels.append(f"Q{len(self.taken)}x")
            self.tiers.set_label(self._row().labels.index(phone), self.labels[-1])

    def move(self):
        if phone := self._untouched_phone():
            start = float(self.phones.starts[self.phones.labels.index(phone)])
            self.times.append(round(start + 0.013, 3))
            self.tiers.move_boundary(start, self.times[-1])

    def edit_file(self):
        path = self.corpus / f"{self.session.data.recording.name}{self.suffix}"
        if path.exists() and (phone := self._untouched_phone()):
            label = f"F{len(self.taken)}x"
            text, count = re.subn(f'(?<=[">]){phone}(?=["<])', label, path.read_text(), count=1)
            if count:
                path.write_text(text)
                self.unread.append(label)

    def export(self):
        def agree(question):
            assert "lost" not in question, " ".join(self.taken)
            return True

        export_labels(self.session.workspace, self.corpus, self.suffix, agree)
        self.session.settle()
        shown = self.session.workspace.messages.shown
        if question := shown.get("conflicting edits"):
            self.session.press([name for name in question.actions if "mine" in name][-1])
        assert "conflicting edits" not in shown, " ".join(self.taken)

    def read(self):
        self.session.data.read_again(self.session.data.current)
        self.labels += self.unread
        self.unread = []

    def reopen(self):
        self.session.save(self.folder / "study.phonotope")
        self.session.open_project(self.folder / "study.phonotope")
        self.labels += self.unread
        self.unread = []

    def _row(self):
        self.tiers.activate_named("phones")
        return self.tiers.active.tier

    def _untouched_phone(self):
        """The label of a phone that occurs once, and is not beside a correction."""
        if "phones" not in self.session.data.recording.tiers:
            return None
        self._row()
        labels = self.phones.labels
        free = [
            at
            for at, label in enumerate(labels)
            if labels.count(label) == 1 and re.fullmatch(r"[A-Z]+\d?", label)
            if self.used.isdisjoint(labels[max(at - 1, 0) : at + 2])
        ]
        if not free:
            return None
        at = self.random.choice(free)
        self.used.update([labels[at], f"Q{len(self.taken)}x", f"F{len(self.taken)}x"])
        return labels[at]


@pytest.mark.parametrize("output", ["aligned", "corpus"])
@pytest.mark.parametrize("kind", ["texts", "interview"])
@pytest.mark.parametrize("seed", [8, 9, 20])
def test_no_correction_is_lost(session, parts, tmp_path, kind, output, seed):  # noqa: F811
    corpus, suffix = tmp_path / "corpus", ".eaf" if kind == "interview" else ".TextGrid"
    if kind == "texts":
        transcribed_corpus(corpus, 2)
    else:
        session.open(interviews(corpus, ["Ann", "Bob"]))
        export_labels(session.workspace, corpus, suffix, lambda question: True)
        session.settle()
        for path in [*corpus.glob("*.TextGrid"), *corpus.glob("second.*")]:
            path.unlink(missing_ok=True)
    walk = Walk(session, parts[0], parts[2], tmp_path, suffix, output, seed)
    if kind == "texts":
        session.open(corpus)
    else:
        walk.take("read")
    for step in walk.random.choice([["align"], ["command", "read"]]):
        walk.take(step)
    for step in [*walk.random.choices(Walk.STEPS, k=16), "read", "align"]:
        walk.take(step)
