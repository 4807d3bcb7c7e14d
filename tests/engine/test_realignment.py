"""Random corrections, made as in Praat, outlast further alignments and change nothing else.

PHONOTOPE_TEST_SEED chooses other corrections.
"""

import os
import random
from dataclasses import replace
from itertools import chain

import pytest

import phonotope
from phonotope.alignment.dictionary import Dictionary
from phonotope.data.corpus import tier_editing
from phonotope.phonetics.phones import is_silence
from tests.engine.test_alignment import save, tiers_in
from tests.plugins.readers.samples import textgrid, write
from tests.transcribed import one_recording, sentences, text_of

FIRST_SEED = 100 * int(os.environ.get("PHONOTOPE_TEST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + 2)
SENTENCES = 7
KEPT = "keep their earlier alignment"
DICTIONARY = Dictionary()


class Fieldworker:
    """Corrects one recording's TextGrid, and notes what each later alignment must keep."""

    def __init__(self, folder, layout, seed=0, kind="words"):
        self.corpus, self.output = folder / "corpus", folder / "out"
        self.layout, self.kind, self.random = layout, kind, random.Random(seed)
        self.times = one_recording(self.corpus / "talk.wav", SENTENCES).tolist()
        self.texts = [text_of(sentence, kind).split() for sentence in sentences()[:SENTENCES]]
        self.boundaries, self.labels, self.steps = set(), set(), []
        self.tiers, self.corrected_words = {}, set()
        self.align()

    def align(self):
        lines = [" ".join(words) for words in self.texts]
        if self.layout == "text":
            (self.corpus / "talk.txt").write_text("\n".join(lines))
        else:
            turns = list(zip(self.times, self.times[1:], lines, strict=False))
            write(self.corpus / "talk.TextGrid", textgrid({"utterances": turns}, self.times[-1]))
        path = self.output / "talk.TextGrid"
        if self.tiers:
            tiers = {name: tier.with_blanks_apart() for name, tier in self.tiers.items()}
            save(path, tiers, self.times[-1])
        self.result = phonotope.align(
            self.corpus, output=self.output, features="mfcc", transcript=self.kind
        )
        self.notes = " ".join(self.result.notes)
        tiers = tiers_in(path)
        assert list(tiers) == ["words", "phones"], self.steps
        self.tiers = {
            name: tier_editing.filled(replace(tier, blanks=()), self.times[-1])
            for name, tier in tiers.items()
        }

    def spans(self, name):
        return [span for span in self.tiers[name].spans() if not is_silence(span[2])]

    def word(self, text):
        return next(span for span in self.spans("words") if span[2] == text)

    def phones_of(self, word):
        return [span for span in self.spans("phones") if word[0] <= sum(span[:2]) / 2 < word[1]]

    def move(self, name, time, wanted):
        time_reached = tier_editing.reachable_time(self.tiers[name], time, wanted)
        self.tiers[name] = tier_editing.with_boundary_moved(self.tiers[name], time, wanted)
        self.boundaries.discard((name, time))
        self.boundaries.add((name, time_reached))

    def label(self, name, span, label):
        tier = self.tiers[name]
        index = tier_editing.interval_at(tier, sum(span[:2]) / 2)
        self.tiers[name] = tier_editing.with_label(tier, index, label)

    def rewrite(self, position, words):
        """Replace the word at a position among all those of the transcript."""
        for text in self.texts:
            if position < len(text):
                text[position : position + 1] = words
                return
            position -= len(text)

    def correct_a_word(self):
        """Make one or two corrections in a word, all of which agree with the transcript."""
        words = self.spans("words")
        free = [
            at
            for at, word in enumerate(words)
            if len(self.phones_of(word)) > 2
            and self.corrected_words.isdisjoint((at - 1, at, at + 1))
        ]
        position = self.random.choice(free)
        self.corrected_words.add(position)
        word, phones = words[position], self.phones_of(words[position])
        of_labels = self.random.choice(["none", "type", "split", "blank", "merge", "other word"])
        of_times = self.random.choice(["none", "word", "phone", "both", "apart", "inner"])
        self.steps.append((word, of_labels, of_times))

        edge = self.random.choice([0, 1])
        inward = self.random.uniform(0.3, 0.6) * (1 - 2 * edge)
        wanted = word[edge] + inward * (phones[-edge][1] - phones[-edge][0])
        if of_times in ("word", "both", "apart"):
            self.move("words", word[edge], wanted + 0.002 * (of_times == "apart"))
        if of_times in ("phone", "both", "apart"):
            self.move("phones", word[edge], wanted)
        if of_times == "inner":
            self.move("phones", phones[1][0], phones[1][0] + 0.3 * (phones[1][1] - phones[1][0]))

        starts = self.tiers["phones"].starts
        first = tier_editing.interval_at(self.tiers["phones"], phones[1][1] - 0.001) - 1
        phones = self.tiers["phones"].spans()[first : first + len(phones)]
        labels, at = [span[2] for span in phones], self.random.randrange(len(phones))
        if of_labels == "type":
            labels[at] = "ZH"
            self.label("phones", phones[at], "ZH")
        elif of_labels == "split":
            at = 1  # Half of an outer phone might lie outside a word whose boundary was moved.
            middle = sum(phones[at][:2]) / 2
            self.tiers["phones"] = tier_editing.with_boundary(self.tiers["phones"], middle)
            self.boundaries.add(("phones", middle))
            if self.random.random() < 0.5:
                labels.insert(at + 1, "ZH")
                self.label("phones", (middle, phones[at][1]), "ZH")
        elif of_labels == "blank":
            del labels[at]
            self.label("phones", phones[at], "")
        elif of_labels == "merge":
            time = float(starts[first + 1])
            self.tiers["phones"] = tier_editing.without_boundary(self.tiers["phones"], time)
            self.boundaries.discard(("phones", time))
            del labels[self.random.choice([0, 1])]
            self.label("phones", phones[0], labels[0])
        elif of_labels == "other word":
            labels = list(DICTIONARY.look_up("judge")[0])
            self.label("words", word, "Judge")
            self.rewrite(position, ["judge"])
        spoken = {time for span in self.spans("phones") for time in span[:2]}
        self.boundaries = {
            (name, time) for name, time in self.boundaries if name == "words" or time in spoken
        }
        if of_labels != "none":
            self.labels.add((word[0], word[1], " ".join(labels)))

    def edit_blindly(self):
        """Any edit at all, however little sense it makes."""
        name = self.random.choice(["words", "phones"])
        tier, before = self.tiers[name], set(self.spans(name))
        span = self.random.choice(tier.spans()[1:-1])
        step = self.random.choice(["move", "type", "pause", "blank", "split", "merge", "text"])
        self.steps.append((name, span, step))
        if step == "move":
            self.move(name, span[0], span[0] + self.random.uniform(-0.15, 0.15))
        elif step == "split":
            self.tiers[name] = tier_editing.with_boundary(tier, sum(span[:2]) / 2)
        elif step == "merge":
            self.tiers[name] = tier_editing.without_boundary(tier, span[0])
        elif step == "text":
            position = self.random.randrange(sum(map(len, self.texts)))
            other = "judge" if self.kind == "words" else "zh"
            self.rewrite(position, [other] * self.random.randrange(3))
        else:
            label = {"type": f"Q{len(self.steps)}", "pause": "sil", "blank": ""}[step]
            self.label(name, span, label)
        spoken = {
            (own, time) for own in self.tiers for span in self.spans(own) for time in span[:2]
        }
        self.boundaries &= spoken
        gone = before - set(self.spans(name))
        return [(name, span) for span in gone if step == "blank"]

    def assert_boundaries_stay(self):
        for name, time in self.boundaries:
            assert tier_editing.has_boundary(self.tiers[name], time), (name, time, self.steps)


@pytest.mark.parametrize("layout", ["utterances", "text"])
@pytest.mark.parametrize("seed", SEEDS)
def test_corrections_that_agree_with_the_transcript_are_aligned_around(tmp_path, layout, seed):
    user = Fieldworker(tmp_path, layout, seed)
    for corrections in (4, 2, 0):
        for _ in range(corrections):
            user.correct_a_word()
        user.align()
        assert KEPT not in user.notes and not user.result.misfits, (user.notes, user.steps)
        user.assert_boundaries_stay()
        words = user.spans("words")
        assert [span[2].lower() for span in words] == [*chain(*user.texts)]
        for position, word in enumerate(words):
            phones = [span[2] for span in user.phones_of(word)]
            expected = [text for start, end, text in user.labels if start < sum(word[:2]) / 2 < end]
            if position in user.corrected_words and expected:
                assert " ".join(phones) == expected[0], (word, user.steps)
            else:
                known = DICTIONARY.look_up(word[2].lower())
                assert not known or tuple(phones) in known, (word, user.steps)


@pytest.mark.parametrize("kind", ["words", "phones"])
@pytest.mark.parametrize("layout", ["utterances", "text"])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_is_undone(tmp_path, layout, kind, seed):
    user = Fieldworker(tmp_path, layout, seed, kind)
    for edits in (4, 3, 0):
        blanked = [span for _ in range(edits) for span in user.edit_blindly()]
        typed = {
            (name, label)
            for name, tier in user.tiers.items()
            for label in tier.labels
            if "Q" in label or label == "sil"
        }
        user.align()
        user.assert_boundaries_stay()
        for name, label in typed:
            assert label in user.tiers[name].labels, (label, user.notes, user.steps)
        for name, (start, end, label) in blanked:
            tier = user.tiers[name]
            assert tier.labels[tier_editing.interval_at(tier, (start + end) / 2)] != label, (
                user.steps
            )


def test_only_the_utterance_that_disagrees_keeps_its_alignment(tmp_path):
    user = Fieldworker(tmp_path, "utterances")
    word = user.word("by")
    user.label("words", word, "buy")
    last = len(user.spans("words")) - 1
    user.rewrite(last, ["judge"])
    first_utterance = [span for span in user.spans("phones") if span[0] < user.times[1]]
    for _ in range(2):
        user.align()
        assert f"at {word[0]:.2f} s, the tier has 'buy' where the transcript has 'by'" in user.notes
        assert user.spans("phones")[: len(first_utterance)] == first_utterance
        assert user.spans("words")[last][2] == "judge"
    user.rewrite(user.texts[0].index("by"), ["buy"])
    user.align()
    assert KEPT not in user.notes


def test_a_corrected_pronunciation_reaches_a_word_with_placed_boundaries(tmp_path):
    user = Fieldworker(tmp_path, "utterances")
    first, second = user.phones_of(user.word("by"))
    user.move("phones", first[1], first[1] + 0.011)
    user.move("phones", second[1], second[1] - 0.011)
    user.align()
    (user.output / "guessed-words.dict").write_text("by\tP AA1\n")
    user.align()
    assert [span[2] for span in user.phones_of(user.word("by"))] == ["P", "AA1"]
    user.assert_boundaries_stay()


def test_one_correction_leaves_nearly_all_other_boundaries_as_they_were(tmp_path):
    user = Fieldworker(tmp_path, "utterances")
    first, _ = user.phones_of(user.word("by"))
    user.move("phones", first[1], first[1] + 0.03)
    before = set(user.spans("phones"))
    user.align()
    assert len(before - set(user.spans("phones"))) < 0.05 * len(before)
