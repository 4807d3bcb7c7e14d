"""The table of rows behind a selection."""

import csv

import numpy as np
import pytest

from phonotope.charts.chart_input import Selection
from phonotope.charts.run_data import RunData
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope_app.rows import rows
from phonotope_app.rows.row_table import Query
from tests.app.charting import trained, write_vowels
from tests.helpers import small_corpus


def listed(shown, selection=None, **query):
    page = rows.page(shown.data, shown.state(selection=selection), Query(**query), 0, 10**6)
    return [dict(zip(page.titles, line, strict=True)) for line in page.lines], page


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return trained("som", small_corpus(tmp_path_factory.mktemp("speech"), 2, 2), {"shape": "4x4"})


@pytest.fixture(scope="module")
def vowels(tmp_path_factory):
    path = write_vowels(tmp_path_factory.mktemp("vowels") / "a.csv")
    return trained("kmeans", path, {"n_clusters": 2}, label="vowel")


def test_a_unit_s_frames_are_merged_into_spans_that_cover_just_them(speech):
    data = speech.data.data
    analysis = speech.run.model.analyse(data.X[:])
    lines, page = listed(speech, Selection(units=(5,)))
    covered = np.zeros(len(data), int)
    for line, excerpt in zip(lines, page.excerpts, strict=True):
        start, end = float(line["Start (s)"]), float(line["End (s)"])
        own = (
            (data.recording.texts() == line["Recording"]) & (data.time > start) & (data.time < end)
        )
        covered += own
        assert own.sum() == int(line["Frames"]) and line["Unit"] == "5"
        assert float(line["Distance"]) == pytest.approx(analysis.distances[own].mean(), abs=0.01)
        assert set(data.columns["words"].texts()[own]) == {line["Words"]}
        assert excerpt.recording.name == line["Recording"]
        assert excerpt.start == pytest.approx(start, abs=0.001)
        assert excerpt.end == pytest.approx(end, abs=0.02)
    assert (covered == (analysis.units == 5)).all() and len(lines) < covered.sum()
    assert page.summary == f"Unit 5: {covered.sum():,} frames in {len(lines)} spans"


def test_pages_follow_one_another_in_the_order_asked_for(speech):
    query = Query(sort="Distance", descending=True)
    lines, whole = listed(speech, **vars(query))
    distances = [float(line["Distance"]) for line in lines]
    assert distances == sorted(distances, reverse=True)
    assert rows.page(speech.data, speech.state(), query, 200, 50).lines == whole.lines[200:250]


def test_a_phone_is_found_in_either_notation(speech):
    found = listed(speech, filter="phones=ɪ")[0]
    assert {line["Phones"] for line in found} == {"ɪ"}
    assert listed(speech, filter="phones = ih")[0] == found


@pytest.mark.parametrize(
    "text, count",
    [("f", 120), ("S1", 60), ("sex=m, vowel=i", 60), ("f2>1800", 120), ("line<=11", 10), ("zz", 0)],
)
def test_filters(vowels, text, count):
    assert listed(vowels, filter=text)[1].count == count


@pytest.mark.parametrize(
    "text", ["sex=m vowel=i", "sex == m and f2 > 1800", "sex!=f & vowel=i", "f2>1800 sex=m line>0"]
)
def test_conditions_need_no_commas(vowels, text):
    assert listed(vowels, filter=text)[0] == listed(vowels, filter="sex=m, vowel=i")[0] != []


@pytest.mark.parametrize("text, cause", [("pitch>3", "no column"), ("sex>3", "needs numbers")])
def test_a_bad_filter_says_why(vowels, text, cause):
    assert cause in listed(vowels, filter=text)[1].summary


def test_the_worst_outlier_comes_first(vowels):
    worst = listed(vowels, sort=rows.DISTANCE_FROM_CLASS, descending=True)[0][0]
    own = vowels.data.data.X[vowels.data.data.label.texts() == "i"].astype(float)

    def distance_from(members):
        gap = own[0] - members.mean(axis=0)
        return np.sqrt(gap @ np.linalg.inv(np.cov(members.T)) @ gap)

    assert worst["Line"] == "2"
    # The outlier has no part in its class's covariance, which borrows from the other, wider class.
    distance = float(worst[rows.DISTANCE_FROM_CLASS])
    assert 1.5 * distance_from(own) < distance < distance_from(own[1:])


def test_the_export_is_the_table_as_shown_and_text_stays_text(tmp_path):
    path = write_vowels(tmp_path / "a.csv")
    path.write_text(path.read_text("utf-8").replace("s0", "=1+1"), "utf-8")
    shown, query = trained("kmeans", path, label="vowel"), Query("sex=f", "F1", descending=True)
    rows.export(shown.data.context, shown.state(), query, tmp_path / "out.csv", lambda *_: None)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        written = list(csv.DictReader(file))
    lines = listed(shown, **vars(query))[0]
    assert [(each["line"], each["unit"]) for each in written] == [
        (line["Line"], line["Unit"]) for line in lines
    ]
    assert {each["speaker"] for each in written} == {"'=1+1", "s1"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"method": "", "features": "formants"}, {"method": "", "features": "mfcc"}),
        ({"method": "som", "features": "mfcc"}, {"method": "dtw", "features": "mfcc"}),
    ],
)
def test_rows_are_shared_only_where_they_are_made_alike(speech, first, second):
    common, opened = {"paths": speech.run.spec.paths, "per": "recording"}, {}
    before, after = (Run(spec=RunSpec(**common, **each), name="") for each in (first, second))
    earlier = RunData(before, opened=opened).data.feature_names
    assert RunData(after, opened=opened).data.feature_names == RunData(after).data.feature_names
    assert RunData(after).data.feature_names != earlier
