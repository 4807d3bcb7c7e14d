"""The colours of all charts, and the names under which classes are shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.charts.scene import Colours, Scale
from phonotope.charts.scene_checks import SceneError, is_hex_colour
from phonotope.phonetics import phones
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.languages import language_names

# The first six have the hues of Okabe and Ito's set for colour-blind readers. All are of middle
# lightness, so that a class keeps its colour on white and on dark paper.
SERIES = (
    *("#3388dd", "#e69500", "#14a576", "#d277ae", "#5bbcec", "#d9601f", "#cdbb1e"),
    *("#9673e0", "#8c9a2b", "#ab7650", "#35bdb2", "#bd56c4"),
)
GREY = "#a0a0a0"
MARK = "#f0245f"
"""For the selection and other marks. No class has this colour."""
SILENCE = "sil"
DOT_RAMP = "dots"
"""A ramp without the ends that would vanish on white or on dark paper."""

_BROAD_COLOURS = {
    "vowel": "#f0a530",
    "approximant": "#e3d554",
    "nasal": "#3db88f",
    "fricative": "#5bbcec",
    "stop": "#d98bbb",
    "silence": "#b4b9c2",
    "other": "#ab7650",
}
# Where only vowels are shown, each has a colour of its own, unlike those of its neighbours.
_EXTRA_COLOURS = ("#6f86a8", "#f08d7c", "#74c457", "#b9a0f0", "#c79a2e", "#4f8f8a", "#b0607a")
_VOWELS = "i ɪ ɛ æ ɑ ɔ ʊ u ʌ ɝ eɪ oʊ ə ɔɪ ɨ aɪ aʊ ɚ ʉ".split()  # noqa: SIM905
_VOWEL_COLOURS = dict(zip(_VOWELS, (*SERIES, *_EXTRA_COLOURS), strict=True))
_NAMED_PAUSES = {"pau", "sp", "epi"}
"""Silences that corpora tell apart from the silence around an utterance."""
_MAX_IN_LEGEND = 20
_CONTRAST_ON_LIGHT, _CONTRAST_ON_DARK = 5.5, 9
"""For coloured text. It stands among dots of its colour, and so needs more than WCAG's 4.5."""


def rgba(colours: Iterable[str]) -> Colours:
    """The (n, 4) colours of n texts, each #rrggbb or #rrggbbaa."""
    if isinstance(colours, str):
        raise SceneError(f"rgba takes a list of colours, not the text {colours!r}")
    packed = bytearray()
    for colour in colours:
        if not is_hex_colour(colour):
            raise SceneError(f'rgba takes colours written "#rrggbb", not {colour!r}')
        packed += bytes.fromhex(colour[1:].ljust(8, "f"))
    return np.frombuffer(packed, np.uint8).reshape(-1, 4).copy()


def same(colour: str, count: int) -> Colours:
    """One colour, `count` times."""
    return rgba([colour]).repeat(count, axis=0)


def series(numbers: Ints) -> Colours:
    """The colour of each cluster or curve, by its number."""
    return rgba(SERIES)[numbers % len(SERIES)]


def faded(colours: Colours, opacity: Floats | float) -> Colours:
    """A copy of (..., 4) colours with that opacity, from 0 to 1."""
    colours = colours.copy()
    colours[..., 3] = 255 * np.asarray(opacity)
    return colours


def mixed(colours: Colours, weights: Floats) -> Colours:
    """A mixture of the k colours for each of the (n, k) weights, whose rows sum to one."""
    return np.asarray(np.rint(weights @ colours), np.uint8)


def lightness(colours: Colours) -> Floats:
    """The grey that stands for each colour, from 0 to 1 (the luma of ITU-R BT.601)."""
    return np.asarray(colours[..., :3] @ np.array([0.299, 0.587, 0.114]) / 255)


def blended(colours: Colours, paper: Colours) -> Colours:
    """The opaque colours that translucent ones make on paper."""
    opacity = colours[..., 3:] / 255
    return faded(np.rint(colours * opacity + paper * (1 - opacity)).astype(np.uint8), 1.0)


def _luminance(colours: Colours) -> Floats:
    value = colours[..., :3] / 255
    linear = np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
    return np.asarray(linear @ np.array([0.2126, 0.7152, 0.0722]))


def contrast(first: Colours, second: Colours) -> Floats:
    """The contrast ratio of WCAG 2, from 1 to 21."""
    ratio = (_luminance(first) + 0.05) / (_luminance(second) + 0.05)
    return np.asarray(np.maximum(ratio, 1 / ratio))


def ink_on(colours: Colours) -> Colours:
    """Black or white, whichever has more contrast with each colour; never less than 4.5."""
    inks = rgba(["#ffffff", "#000000"])
    return np.asarray(inks[(contrast(colours, inks[1]) > contrast(colours, inks[0])).astype(int)])


def legible(colours: Colours, paper: Colours) -> Colours:
    """Each colour, moved towards black or white until text in it can be read on that paper."""
    fractions = np.linspace(0, 1, 11)[:, None, None]
    mixes = np.rint(colours * (1 - fractions) + ink_on(paper) * fractions).astype(np.uint8)
    if lightness(paper) > 0.5:
        wanted = _CONTRAST_ON_LIGHT
    else:
        wanted = _CONTRAST_ON_DARK
    enough = contrast(mixes, paper) >= wanted
    first = np.where(enough.any(axis=0), enough.argmax(axis=0), -1)
    return faded(mixes[first, np.arange(len(colours))], 1.0)


@cache
def ramp(name: str) -> Colours:
    """256 colours: one of matplotlib's colour maps, or a #rrggbb that grows from clear to solid."""
    if name.startswith("#"):
        return faded(same(name, 256), np.linspace(0.08, 1, 256))
    import matplotlib

    if name == DOT_RAMP:
        name, low, high = ("viridis", 0.25, 0.93)
    else:
        name, low, high = (name, 0, 1)
    return np.asarray(matplotlib.colormaps[name](np.linspace(low, high, 256), bytes=True))


def shaded(
    values: Floats, label: str, name: str = "viridis", limits: tuple[float, float] | None = None
) -> tuple[Colours, Scale]:
    """A colour for each value from the `ramp` of that name, and the colour bar that explains it."""
    finite = values[np.isfinite(values)] if limits is None else values
    low, high = limits or ((float(finite.min()), float(finite.max())) if finite.size else (0, 1))
    levels = np.nan_to_num((values - low) / (high - low or 1) * 255).clip(0, 255).astype(np.uint8)
    return ramp(name)[levels], Scale(label, low, high, ramp(name))


@dataclass(frozen=True, eq=False)
class ClassStyle:
    """A text and a colour for each class, and a last one for none, which the index -1 finds."""

    texts: tuple[str, ...]
    colours: Colours
    legend: tuple[tuple[str, str], ...]
    order: Ints
    """The class indices, with phones of one broad class together."""
    broad_classes: tuple[str, ...] = ()
    """Of each class, if the classes are phones of more than one broad class."""


@lru_cache(maxsize=64)
def class_style(classes: Sequence[str]) -> ClassStyle:
    """Phones are written in IPA, and coloured by broad class if there are several.

    A phone's colour does not depend on which other phones of those broad classes are present.
    """
    texts = list(language_names(classes))
    order = np.arange(len(classes))
    every = (*SERIES, *_EXTRA_COLOURS)
    colours = [every[index % len(every)] for index in range(len(classes))]
    broad: list[str] = []
    inventory = PhoneInventory(classes)
    if inventory.are_phones:
        phonetic = [inventory.ipa(name) for name in classes]
        texts = [_phone_text(name) for name in phonetic]
        broad = [phones.broad_class(name) for name in phonetic]
    if set(broad) == {"vowel"}:
        taken = {_VOWEL_COLOURS.get(text) for text in texts}
        unused = [colour for colour in (*_EXTRA_COLOURS, *SERIES) if colour not in taken] or [GREY]
        others = [text for text in texts if text not in _VOWEL_COLOURS]
        table = _VOWEL_COLOURS | {text: unused[at % len(unused)] for at, text in enumerate(others)}
        colours = [table[text] for text in texts]
    if len(texts) < _MAX_IN_LEGEND:
        legend = list(zip(texts, colours, strict=True))
    else:
        legend = []
    if len(set(broad)) > 1:
        colours = [_BROAD_COLOURS[broad_class] for broad_class in broad]
        legend = [(name, colour) for name, colour in _BROAD_COLOURS.items() if name in broad]
        order = np.argsort(
            [phones.BROAD_CLASSES.index(broad_class) for broad_class in broad], kind="stable"
        )
    else:
        broad = []
    return ClassStyle((*texts, ""), rgba([*colours, GREY]), tuple(legend), order, tuple(broad))


def _phone_text(phone: str) -> str:
    if not phones.is_silence(phone):
        return phone
    if phone.lower() in _NAMED_PAUSES:
        return phone.lower()
    return SILENCE
