"""Charts of a finished model's mistakes. Each names the data that was scored on its x axis."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    FAINT,
    Cells,
    ChartInput,
    Colours,
    Floats,
    Ints,
    Lines,
    Scene,
    Scores,
    Targets,
    Texts,
    add_bar_values,
    bar_chart,
    counted,
    palette,
)

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_MAX_COUNTED_CLASSES = 15
"""With more, percentages are the default, since two digits are all that a cell has room for."""
_ERROR_ROOM = 0.72
"""The fraction of a cell's width that a number off the diagonal may take."""


def has_stages(chart: ChartInput) -> bool:
    return bool(chart.run.scores and chart.run.scores.by_stage)


def has_confusion(chart: ChartInput) -> bool:
    return bool(chart.run.scores and chart.run.scores.confusion)


def has_speakers(chart: ChartInput) -> bool:
    return bool(chart.run.scores and len(chart.run.scores.by_speaker) > 1)


def _scores(chart: ChartInput) -> Scores:
    assert chart.run.scores is not None
    return chart.run.scores


def _axis_title(title: str, scores: Scores) -> str:
    return f"{title} ({scores.counted} of {scores.dataset or 'the training corpus'})"


def _scored(scores: Scores) -> str:
    text = scores.description
    return f"{text[0].upper()}{text[1:]}."


def _class_totals(scores: Scores) -> Ints:
    """How many rows each true class has, with those that were answered "none of these"."""
    totals: Ints = np.sum(scores.confusion or [], axis=1) + np.array(scores.rejections or 0)
    return totals


def confusion(chart: ChartInput) -> Scene:
    """The confusion matrix, with phones grouped by broad class and absent classes left out."""
    scores = _scores(chart)
    style = chart.class_style
    counts = np.array(scores.confusion)
    totals = _class_totals(scores)
    shown = style.order[(counts.sum(axis=0) + totals)[style.order] > 0]
    size = len(shown)
    ids = (shown[:, None] * len(counts) + shown).ravel()
    counts = counts[np.ix_(shown, shown)]
    texts = [style.texts[label] for label in shown]
    truth, answer = np.divmod(np.arange(size**2), size)
    centres = np.column_stack([answer, -truth]).astype(float)
    percentages = 100 * (counts / totals[shown, None].clip(1)).ravel()
    limits = 0, 10 * max(1.0, float(np.ceil(percentages.max() / 10)))
    colours, scale = palette.shaded(percentages, "% of the true class", "#2b86ee", limits)
    counts, filled = counts.ravel(), np.flatnonzero(counts)
    tips = [
        f"{texts[a]} {'recognised' if a == b else f'taken for {texts[b]}'}: "
        f"{counted(count, scores.per)}, {percentage:.0f}%"
        for a, b, count, percentage in zip(truth, answer, counts.tolist(), percentages, strict=True)
    ]
    help = "What is written in each cell. Zoom in to see those that lack room."
    if chart.choose(
        "Numbers", ["counts", "percentages"], int(size > _MAX_COUNTED_CLASSES), help=help
    ):
        numbers = [
            f"{percentage:.0f}" if percentage >= 0.5 else "" for percentage in percentages[filled]
        ]
    else:
        numbers = [str(count) for count in counts[filled]]
    written = Texts(
        centres[filled], numbers, None, 0.92, 1.0, colours[filled], grows_to=0.25, uniform=True
    )
    # A 100 is written apart, so that its third digit does not crowd out all the other numbers.
    hundreds = replace(written, texts=[text if text == "100" else "" for text in numbers])
    others = np.array(["" if text == "100" else text for text in numbers])
    right = (truth == answer)[filled]
    diagonal = replace(written, texts=np.where(right, others, "").tolist())
    # Side by side, numbers need a gap between them, or 20 and 16 read as 2016.
    errors = replace(written, texts=np.where(right, "", others).tolist(), room=_ERROR_ROOM)
    marked = centres[np.isin(ids, chart.view_state.selection.confusions)]
    caption = ""
    mistakes = np.where(truth == answer, 0, counts)
    if mistakes.any():
        caption = f"Commonest mistake: {tips[int(mistakes.argmax())]}."
    if scores.rejections:
        rejected = counted(sum(scores.rejections), scores.per)
        caption = f"{caption} Answered “none of these”: {rejected}.".strip()
    if style.broad_classes:
        broad = [style.broad_classes[label] for label in shown]
    else:
        broad = []
    edges = [at - 0.5 for at in range(1, len(broad)) if broad[at] != broad[at - 1]]
    across = np.array([[[-0.5, -edge], [size - 0.5, -edge]] for edge in edges]).reshape(-1, 2, 2)
    return Scene(
        layers=[
            Cells(centres[filled], _SQUARE, colours[filled]),
            Lines(np.vstack([across, -across[..., ::-1]]), FAINT),
            diagonal,
            hundreds,
            errors,
            Lines(marked[:, None] + np.vstack([_SQUARE, _SQUARE[:1]]), palette.MARK, 2.5),
        ],
        bounds=(-0.5, 0.5 - size, size - 0.5, 0.5),
        x_label=_axis_title("answer", scores),
        y_label="true class",
        x_ticks=list(enumerate(texts)),
        y_ticks=[(-at, text) for at, text in enumerate(texts)],
        scale=scale,
        caption=caption,
        scored=_scored(scores),
        targets=Targets("confusions", centres, _SQUARE, tips, ids=ids),
    )


def _accuracy_bars(
    scores: Scores, title: str, names: list[str], percentages: Floats, colours: Colours
) -> Scene:
    scene = bar_chart(names, percentages, colours, "% right", 106)
    add_bar_values(scene, percentages)
    scene.x_label = _axis_title(title, scores)
    scene.scored = _scored(scores)
    return scene


def by_class(chart: ChartInput) -> Scene:
    scores = _scores(chart)
    style = chart.class_style
    counts = np.array(scores.confusion)
    totals = _class_totals(scores)
    shown = style.order[totals[style.order] > 0]
    percentages = 100 * counts.diagonal()[shown] / totals[shown]
    names = [style.texts[label] for label in shown]
    scene = _accuracy_bars(scores, "true class", names, percentages, style.colours[shown])
    scene.legend = list(style.legend) if style.broad_classes else []
    return scene


def by_speaker(chart: ChartInput) -> Scene:
    scores = _scores(chart)
    percentages = np.array([100 * right / count for right, count in scores.by_speaker.values()])
    colours = palette.same(palette.SERIES[0], len(percentages))
    return _accuracy_bars(scores, "speaker", [*scores.by_speaker], percentages, colours)


def by_stage(chart: ChartInput) -> Scene:
    """The error rate after each stage of a transcriber."""
    scores = _scores(chart)
    percentages = 100 * np.array([*scores.by_stage.values()])
    colours = palette.same(palette.SERIES[0], len(percentages))
    top = 1.12 * float(percentages.max())
    scene = bar_chart([*scores.by_stage], percentages, colours, "% error", top)
    add_bar_values(scene, percentages, 1)
    scene.x_label = _axis_title("stage", scores)
    scene.caption = "Edits for each phone, or in a spelling for each letter."
    scene.scored = _scored(scores)
    return scene
