"""Colours that stay apart for colour-blind eyes, and the names under which classes are shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from phonotope.arrays import Floats, Ints
from phonotope.charts.scene import Colours, Scale
from phonotope.data import phones

# Okabe and Ito's set, then some of Paul Tol's.
SERIES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#999933", "#332288", "#44aa99", "#aa4499"),
)
GREY, MARK = "#a0a0a0", "#e6195a"
_BROAD = dict(
    zip(
        phones.BROAD_CLASSES,
        (*(SERIES[at] for at in (1, 6, 2, 4, 3)), "#c8c8c8", GREY),
        strict=True,
    )
)
_MAX_IN_LEGEND = 14


def rgba(colours: Iterable[str]) -> Colours:
    packed = b"".join(bytes.fromhex(colour[1:].ljust(8, "f")) for colour in colours)
    return np.frombuffer(packed, np.uint8).reshape(-1, 4).copy()


def same(colour: str, count: int) -> Colours:
    return rgba([colour]).repeat(count, axis=0)


def series(numbers: Ints) -> Colours:
    return rgba(SERIES)[numbers % len(SERIES)]


def faded(colours: Colours, opacity: Floats | float) -> Colours:
    colours = colours.copy()
    colours[..., 3] = 255 * np.asarray(opacity)
    return colours


def lightness(colours: Colours) -> Floats:
    return np.asarray(colours[..., :3] @ np.array([0.299, 0.587, 0.114]) / 255)


def ink_on(colours: Colours) -> Colours:
    return np.asarray(rgba(["#ffffff", "#1a1a1a"])[(lightness(colours) > 0.5).astype(int)])


@cache
def ramp(name: str) -> Colours:
    """One of matplotlib's colour maps."""
    import matplotlib

    return np.asarray(matplotlib.colormaps[name](np.linspace(0, 1, 256), bytes=True))


def shaded(
    values: Floats, label: str, name: str = "viridis", limits: tuple[float, float] | None = None
) -> tuple[Colours, Scale]:
    low, high = limits or (float(values.min()), float(values.max()))
    places = np.nan_to_num((values - low) / (high - low or 1) * 255).clip(0, 255).astype(np.uint8)
    return ramp(name)[places], Scale(label, low, high, ramp(name))


@dataclass(frozen=True, eq=False)
class ClassStyle:
    """Of each class, and last of none, so that -1 can index both."""

    texts: tuple[str, ...]
    colours: Colours
    legend: tuple[tuple[str, str], ...]
    order: Ints
    """The classes, with phones of one broad class together."""


@lru_cache(maxsize=64)
def class_style(classes: Sequence[str]) -> ClassStyle:
    """Phones are written in IPA and coloured by broad class, if they have several."""
    texts, order = list(classes), np.arange(len(classes))
    colours = [SERIES[place % len(SERIES)] for place in range(len(classes))]
    phonetic = phones.in_ipa(classes) or []
    if phonetic:
        texts = ["·" if phones.is_silence(name) else name for name in phonetic]
    legend = list(zip(texts, colours, strict=True)) if len(texts) <= _MAX_IN_LEGEND else []
    if len(set(broad := [phones.broad_class(name) for name in phonetic])) > 1:
        colours = [_BROAD[each] for each in broad]
        legend = [(name, colour) for name, colour in _BROAD.items() if name in broad]
        order = np.argsort([phones.BROAD_CLASSES.index(each) for each in broad], kind="stable")

    return ClassStyle((*texts, ""), rgba([*colours, GREY]), tuple(legend), order)
