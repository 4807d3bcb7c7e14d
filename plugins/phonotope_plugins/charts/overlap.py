"""How far two vowels overlap in each speaker's F1 and F2, by Pillai's trace."""

import numpy as np

from phonotope.plugin import (
    INK,
    SPEAKER,
    ChartInput,
    Lines,
    Scene,
    formants,
    palette,
    plots,
    scatter,
)
from phonotope_plugins.charts import measurements
from phonotope_plugins.charts.measurements import HERTZ, Groups, Measurements
from phonotope_plugins.charts.vowels import has_formants

_COT_AND_CAUGHT = ("ɑ", "ɔ")
_MIN_TOKENS = 3
"""Of each vowel, from each speaker."""
_SIGNIFICANCE = 0.05


def has_vowel_tokens(chart: ChartInput) -> bool:
    """Frames of one vowel are not independent observations, so they do not count as tokens."""
    run = chart.run
    if run.noun == "frame" or not has_formants(chart):
        return False
    return SPEAKER in run.columns and len(run.classes) > 1


def vowel_overlap(chart: ChartInput) -> Scene:
    run = chart.run
    every_vowel = measurements.vowel_rows(chart.run)
    columns = formants.formant_columns(run.feature_names)
    assert columns is not None
    names = Groups.of(run, scatter.CLASS, every_vowel).names
    default = _COT_AND_CAUGHT if set(_COT_AND_CAUGHT) <= set(names) else names[:2]
    vowels, rows = measurements.ticked_classes(chart, "Vowels", every_vowel, default)
    pair = np.unique(vowels.codes[rows])
    if len(pair) != 2:
        return Scene(message="Tick exactly two vowels under Options, to see how far they overlap.")
    first, second = vowels.texts(pair)
    points = Measurements(run, tuple(columns), HERTZ).values
    rows = np.intersect1d(rows, chart.subset.rows, assume_unique=True)
    speakers = Groups.of(run, SPEAKER, rows)
    rows = rows[np.isfinite(points[rows]).all(axis=1)]
    lines = []
    for code, speaker in enumerate(speakers.names):
        own = rows[speakers.codes[rows] == code]
        tokens = [points[own[vowels.codes[own] == vowel]] for vowel in pair]
        trace = p_value = np.nan
        if min(map(len, tokens)) >= _MIN_TOKENS:
            trace, p_value = formants.pillai_trace(*tokens)
        line = {SPEAKER: speaker, "vowel_1": first, "vowel_2": second}
        counts = {"count_1": len(tokens[0]), "count_2": len(tokens[1])}
        lines.append({**line, **counts, "pillai": trace, "p_value": p_value})
    traces = np.array([line["pillai"] for line in lines], dtype=float)
    order = np.argsort(traces, kind="stable")[: np.isfinite(traces).sum()]
    if not len(order):
        message = f"No speaker has {_MIN_TOKENS} measured tokens each of {first} and {second}."
        return Scene(message=message)
    scene = plots.bar_chart(
        [speakers.names[code] for code in order],
        traces[order],
        palette.same(palette.SERIES[4], len(order)),
        f"Pillai's trace, {first} against {second}",
        top=1,
    )
    # Few tokens give a high trace by chance, so each speaker has a threshold of their own.
    sizes = np.array([[lines[code]["count_1"], lines[code]["count_2"]] for code in order], int)
    thresholds = formants.pillai_threshold(sizes.sum(axis=1), _SIGNIFICANCE)
    ends = np.arange(len(order))[:, None] + (-0.4, 0.4)
    scene.layers.append(Lines(np.stack([ends, thresholds[:, None].repeat(2, 1)], axis=2), INK, 1.8))
    scene.legend.append((f"p = {_SIGNIFICANCE}", INK))
    scene.caption = (
        "From a MANOVA of F1 and F2: 0 means that the two vowels coincide, and 1 that they are "
        "apart. A bar above its line is a significant difference."
    )
    if len(order) < len(lines):
        scene.caption += (
            f" Speakers with fewer than {_MIN_TOKENS} tokens of either vowel are left out: "
            f"{len(lines) - len(order):,}."
        )
    return measurements.finished(scene, run, lines)
