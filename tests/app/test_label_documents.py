"""After any edits, undos, saves and exports, a label file differs in exactly the edited values.

The test keeps its own account of what each tier should hold, and Praat and pympi read the exports.
PHONOTOPE_TEST_SEED chooses other files and other edits.
"""

import difflib
import os
import random
import re

import pytest

from phonotope.data.corpus import tier_editing
from phonotope_app.labelling.label_export import export_labels
from phonotope_app.strip.tiers import Tiers
from tests.app.label_documents import SECONDS, RandomElanFile, RandomTextGrid, as_shown
from tests.plugins.readers.samples import write

FIRST_SEED = 100 * int(os.environ.get("PHONOTOPE_TEST_SEED", "0"))
STEPS = 30


class Annotator:
    """Edits at random in the speech strip, and notes what each edit should do to the file."""

    def __init__(self, sessions, document_class, seed, folder):
        self.rng, self.folder, self._sessions = random.Random(seed), folder, sessions
        write(folder / "corpus/a.wav", seconds=SECONDS)
        self.path = folder / f"corpus/a{document_class.suffix}"
        self.document = document_class(self.rng, self.path)
        self.is_elan = document_class is RandomElanFile
        self.expected, self.history, self.undone = self.document.tiers, [], []
        self.retyped = set()
        """The labels that an edit has replaced. An undo brings them back as they were shown."""
        self._start()
        self.session.open(self.path.parent)

    def _start(self):
        self.session = self._sessions()
        self.tiers = Tiers(self.session.workspace, self.session.strip)

    def activate(self, name):
        self.tiers.activate_named(name)
        return self.tiers.active.tier

    def shown(self, name):
        tier = self.session.data.recording.tiers[name]
        return [span for span in tier.spans_with_blanks() if span[1] > span[0]]

    def edit(self, name, action, spans):
        """`spans` are what the tier should hold if the edit is allowed; None if ELAN decides."""
        before, refusals = self.session.data.annotations, len(self.session.confirmations)
        action()
        if len(self.session.confirmations) > refusals:
            assert self.is_elan and self.session.data.annotations is before
            return
        self.history.append(self.expected)
        old, self.expected, self.undone = self.expected, dict(self.expected), []
        self.expected[name] = sorted(spans) if spans is not None else self._as_left(name, old)
        changed = {name}
        for child, parent in dict(self.document.parents).items():
            if parent in changed:
                changed.add(child)
                self.expected[child] = self._as_left(child, old)
                assert _words(self.expected[child]) == _words(old[child])
        for tier in changed:
            kept = {span[2] for span in self.expected[tier]}
            self.retyped |= {span[2] for span in old[tier]} - kept

    def _as_left(self, name, old):
        """The tier as the strip has it, with the file's spelling of the labels that stay."""
        spellings = {as_shown(span[2]): span[2] for span in old[name]}
        return [(*span[:2], spellings.get(span[2], span[2])) for span in self.shown(name)]

    def relabel(self):
        name = self.rng.choice([name for name, spans in self.expected.items() if spans])
        spans = list(self.expected[name])
        start, end, old = spans.pop(self.rng.randrange(len(spans)))
        label = self.rng.choice(["", "H", f'ŋ"<&{self.rng.random():.5f}'])
        if label == as_shown(old) or (start == end and not label):
            return
        # An edit of the joined tier must reach the tier of the interval's speaker.
        kind = re.sub("@.*|.* - ", "", name)
        tier = self.activate(name)
        if kind != name and old not in ("", "H", "L") and self.rng.random() < 0.5:
            tier = self.activate(kind)
            index = tier.labels.index(as_shown(old))
        else:
            index = tier_editing.interval_at(tier, (start + end) / 2)
        if start == end and old:
            self.retyped.add(old)
        self.edit(name, lambda: self.tiers.set_label(index, label), [*spans, (start, end, label)])

    def move_boundary(self):
        name = self.rng.choice(list(self.expected))
        tier = self.activate(name)
        times = tier_editing.boundaries(tier).tolist()
        if not times:
            return
        old = self.rng.choice(times)
        wanted = round(old + self.rng.choice([-1, 1]) * self.rng.uniform(0.02, 0.09), 3)
        if tier_editing.reachable_time(tier, old, wanted) != wanted:
            return

        def moved(time):
            return wanted if abs(time - old) < 1e-3 else time

        spans = [(moved(start), moved(end), text) for start, end, text in self.expected[name]]
        if spans != self.expected[name]:
            is_subdivided = self.is_elan and name.startswith("words")
            move = self.tiers.move_boundary
            self.edit(name, lambda: move(old, wanted), None if is_subdivided else spans)

    def add_boundary(self):
        name = self.rng.choice(list(self.expected))
        time, spans = round(self.rng.uniform(0.1, 7.9), 3), []
        if abs(tier_editing.boundaries(self.activate(name)) - time).min(initial=1) < 0.02:
            return
        for start, end, text in self.expected[name]:
            splits = start < time < end
            spans += [(start, time, text), (time, end, "")] if splits else [(start, end, text)]
        if name == "tones":
            spans.append((time, time, ""))
        self.session.strip.select(time, time)
        self.edit(name, self.tiers.add_boundaries, None if self.is_elan else spans)

    def remove_boundary(self):
        name = self.rng.choice(list(self.expected))
        times = tier_editing.boundaries(self.activate(name)).tolist()
        if not times:
            return
        time = self.rng.choice(times)
        spans = [span for span in self.expected[name] if time not in span[:2]]
        if name != "tones" and not self.is_elan:
            left, right = (span for span in self.expected[name] if time in span[:2])
            text = "".join(dict.fromkeys([as_shown(left[2]), as_shown(right[2])]))
            same = [span[2] for span in (left, right) if as_shown(span[2]) == text]
            spans.append((left[0], right[1], same[0] if same else text))
            self.retyped |= {left[2], right[2]}
        self.session.strip.select(time, time)
        self.edit(name, self.tiers.remove_boundary, None if self.is_elan else spans)

    def label_gap(self):
        name = self.rng.choice(list(self.expected))
        tier = self.activate(name)
        blanks = [index for index, label in enumerate(tier.labels) if not label]
        if self.is_elan and blanks:
            index, label = self.rng.choice(blanks), f"new{self.rng.random():.5f}"
            old = _words(self.expected[name])
            self.edit(name, lambda: self.tiers.set_label(index, label), None)
            assert _words(self.expected[name]) in (old, sorted([*old, label]))

    def undo(self):
        for _ in range(min(self.rng.randint(1, 3), len(self.history))):
            self.session.workspace.undo.undo()
            self.undone.append(self.expected)
            self.expected = self.history.pop()

    def redo(self):
        if self.undone:
            self.session.workspace.undo.redo()
            self.history.append(self.expected)
            self.expected = self.undone.pop()

    def save_and_reopen(self):
        self.session.save(self.folder / "work.phonotope")
        self.session.close()
        self._start()
        self.session.open_project(self.folder / "work.phonotope")
        self.history, self.undone = [], []

    def export(self, folder=None):
        folder = folder or self.rng.choice([self.path.parent, self.folder / "out"])
        export_labels(self.session.workspace, folder, self.document.suffix, lambda question: True)
        self.session.settle()
        assert not self.session.messages
        self.session.confirmations.clear()
        exported = self.document.read(folder / self.path.name)
        for name, spans in self.expected.items():
            assert self._comparable(exported[name]) == self._comparable(spans), name
            times = [time for span in exported[name] for time in span[:2]]
            wanted = [time for span in spans for time in span[:2]]
            assert times == (pytest.approx(wanted, abs=0.0011) if self.is_elan else wanted), name

    def _comparable(self, spans):
        return [as_shown(text) if text in self.retyped else text for _, _, text in spans]


def _words(spans):
    return sorted(word for span in spans for word in as_shown(span[2]).split())


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 6))
@pytest.mark.parametrize("document_class", [RandomTextGrid, RandomElanFile])
def test_the_file_differs_in_exactly_the_edited_values(sessions, tmp_path, document_class, seed):
    user = Annotator(sessions, document_class, seed, tmp_path)
    edits = [user.relabel, user.move_boundary, user.add_boundary, user.remove_boundary]
    others = [user.label_gap, user.undo, user.undo, user.redo, user.export, user.export]
    for step in range(STEPS):
        user.rng.choice(2 * edits + others)()
        if step == STEPS // 3:
            user.save_and_reopen()
    user.export(user.path.parent)
    while user.history:
        user.undo()
    user.export(user.path.parent)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 4))
@pytest.mark.parametrize("document_class", [RandomTextGrid, RandomElanFile])
def test_a_new_label_changes_no_other_line(sessions, tmp_path, document_class, seed):
    user = Annotator(sessions, document_class, seed, tmp_path)
    original = user.path.read_bytes()
    user.export(user.path.parent)
    assert user.path.read_bytes() == original
    name = "text@Bob" if user.is_elan else "Bob - phones"
    start, end, _ = next(span for span in user.expected[name] if span[2])
    index = tier_editing.interval_at(user.activate(name), (start + end) / 2)
    user.tiers.set_label(index, "corrected")
    export_labels(user.session.workspace, tmp_path / "out", user.document.suffix, None)
    user.session.settle()
    exported = (tmp_path / "out" / user.path.name).read_bytes()
    old, new = (content.replace(b"\0", b"").split(b"\n") for content in (original, exported))
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    changed = [new[j:k] for tag, _, _, j, k in matcher.get_opcodes() if tag != "equal"]
    lines = [line for part in changed for line in part if b"RELATIVE_MEDIA_URL" not in line]
    assert len(lines) == 1 and b"corrected" in lines[0]
