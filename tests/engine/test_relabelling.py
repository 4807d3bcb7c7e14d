"""Labels laid over spans, generated layers, and the estimate of accuracy."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from phonotope.data.corpus.anchors import anchored
from phonotope.data.corpus.annotations import AnnotationLayer, Annotations, TierRecord
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.overlay import annotated, reannotated
from phonotope.data.corpus.recordings import Change, Tier
from phonotope.data.sources import open_source
from phonotope.labelling.estimate import RECENT_TRIALS, Estimate
from phonotope.labelling.relabelling import label_of, relabelled, with_spans
from phonotope.store import recovery
from phonotope.store.project import SHARED, Project
from tests.helpers import SPEECH, small_corpus

SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), min_size=1, max_size=6)


def tier(*intervals):
    starts, ends, labels = zip(*intervals, strict=True)
    return Tier(np.array(starts, float), np.array(ends, float), labels)


def listed(found):
    return list(zip(found.starts.tolist(), found.ends.tolist(), found.labels, strict=True))


@given(st.lists(st.tuples(SPANS, st.sampled_from(["a", "b", ""])), max_size=5))
def test_each_time_has_the_label_that_it_was_given_last(edits):
    found, wanted = tier((3, 9, "x"), (9, 20, "y")), [""] * 3 + ["x"] * 6 + ["y"] * 11 + [""] * 20
    for spans, label in edits:
        found = with_spans(found, np.array([(a, a + n) for a, n in spans], float), label)
        for start, length in spans:
            wanted[start : start + length] = [label] * length
    assert [label_of(found, time, time + 1) for time in range(40)] == wanted
    assert (found.ends > found.starts).all() and (found.starts[1:] >= found.ends[:-1]).all()


def test_spans_of_frames_leave_no_slivers_and_another_voice_is_not_cut():
    old = tier((0, 1.004, "a"), (1.004, 2, "b"), (1.5, 3, "other"))
    new = with_spans(old, np.array([[1.0, 2.003]]), "c", snap=0.005)
    assert listed(new) == [(0, 1.004, "a"), (1.004, 2, "c"), (1.5, 3, "other")]


def test_the_estimate_is_of_the_latest_trials_with_wilson_s_interval():
    estimate = Estimate.of([False] * 9 + [True, True, True, False] * (RECENT_TRIALS // 4))
    assert (estimate.right, estimate.count) == (0.75 * RECENT_TRIALS, RECENT_TRIALS)
    wanted = binomtest(estimate.right, estimate.count).proportion_ci(method="wilson")
    assert estimate.interval == pytest.approx(tuple(wanted))


def test_a_tier_that_is_partly_a_model_s_is_not_the_label(tmp_path):
    small_corpus(tmp_path, 1, 2)
    for path in [*tmp_path.rglob("*.phn"), *tmp_path.rglob("*.wrd")]:
        path.unlink()
    files = open_source([tmp_path], {})
    first, second = (each.name for each in files.recordings)
    layer = AnnotationLayer.of_generated(
        "spread", dict.fromkeys([first, second], tier((0, 1, "m")))
    )
    checked = with_edited_tiers(Annotations(), files, "spread", {first: tier((0, 1, "mine"))})
    earlier = anchored(checked.with_generated(layer), files)
    corpus = annotated(files, earlier)
    assert [each.tiers["spread"].labels for each in corpus.recordings] == [("mine",), ("m",)]
    assert corpus.label is None and corpus.model_labels == {"spread"}

    edited = relabelled(earlier, files, "spread", [(second, 0.2, 0.4)], "x")
    quick = reannotated(files, corpus, earlier, edited)
    assert quick.recordings[0] is corpus.recordings[0]
    for found in (quick, annotated(files, edited)):
        own = found.recordings[1].tiers["spread"]
        assert (own.labels, own.origin) == (("m", "x", "m"), "model")
    assert edited.digest != earlier.digest


def test_recovery_does_not_write_a_generated_layer_for_every_answer(monkeypatch):
    def kept_after(label):
        record = TierRecord(changes=(Change(None, (0, 1, f"answer {label}")),))
        answered = Annotations().with_records({("by-ear", "a"): record})
        layer = AnnotationLayer.of_generated("spread", {"a": tier((0, 9, f"spread {label}"))})
        dataset.annotations = answered.with_generated(layer)
        complete = recovery.keep(project)
        text = "".join(path.read_text() for path in (project.folder / SHARED).iterdir())
        assert text.count("answer ") == text.count(f"answer {label}") == 1
        return complete, f"spread {label}" in text

    with closing(Project()) as project:
        project.datasets.append(dataset := project.new_dataset([str(SPEECH[0])]))
        assert [kept_after("1"), kept_after("2")] == [(True, True), (False, False)]
        monkeypatch.setattr(recovery, "GENERATED_LAYER_SECONDS", 0)
        assert kept_after("3") == (True, True)
