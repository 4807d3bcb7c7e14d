"""The chart of a word recogniser's templates."""

import numpy as np

from phonotope.plugin import ChartInput, Floats, Picture, Scene, Targets, Texts, palette

_MAX_WORDS = 48
_MAX_TEMPLATES_OF_A_WORD = 3
_TILE_WIDTH = 0.9
_TILE_HEIGHT = 0.72
_GAP = 0.02


def templates(chart: ChartInput) -> Scene:
    """A tile for each word, with its templates side by side."""
    labels = chart.arrays["template_labels"]
    names = chart.class_style.texts
    count = min(int(labels.max()) + 1, _MAX_WORDS)
    columns = int(np.ceil(np.sqrt(1.5 * count)))
    corners = np.column_stack([np.arange(count) % columns, -(np.arange(count) // columns)])
    scene = Scene(bounds=(-0.05, corners[-1, 1] - 0.05, columns - 0.05, 1))
    axis = "the features"
    for word, (left, bottom) in enumerate(corners.tolist()):
        shown = chart.arrays["templates"][labels == word][:_MAX_TEMPLATES_OF_A_WORD]
        width = _TILE_WIDTH / len(shown)
        for number, template in enumerate(shown):
            values = _spectrogram(chart, template)
            if values is None:
                values = template
            else:
                axis = "frequency"
            x = left + number * width
            bounds = x, bottom, x + width - _GAP, bottom + _TILE_HEIGHT
            scene.layers.append(Picture(palette.shaded(values.T, "")[0], bounds, smooth=True))
    tops = corners + np.array([_TILE_WIDTH / 2, _TILE_HEIGHT])
    scene.layers.append(Texts(tops, names[:count], room=_TILE_WIDTH, size=1.2, lift=0.7))
    scene.targets = Targets(None, tops - (0, _TILE_HEIGHT / 2), tips=names[:count])
    scene.caption = f"The templates of each word, with time to the right and {axis} upward."
    if count <= labels.max():
        scene.caption += f" Only the first {count} words are shown."
    return scene


def _spectrogram(chart: ChartInput, template: Floats) -> Floats | None:
    """(steps, bands) in decibels, if the frames can be read as spectra.

    A template's frames have unit length, so each is given that of a typical standardised frame.
    """
    model = chart.run.context.model
    if model is None or model.features is None or model.row_settings.normalise != "none":
        return None
    front_end = model.features.build()
    width = template.shape[1]
    if width != len(front_end.names):
        return None
    frames = template * np.sqrt(width) * chart.arrays["frame_scale"] + chart.arrays["frame_mean"]
    spectra = [spectrum for spectrum in map(front_end.spectrum, frames) if spectrum is not None]
    if not spectra:
        return None
    decibels = np.array([levels for _, levels in spectra])
    mean_spectrum = front_end.spectrum(chart.arrays["frame_mean"])
    assert mean_spectrum is not None
    return np.asarray(decibels - mean_spectrum[1])
