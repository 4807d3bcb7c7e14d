"""ELAN's annotation format, EAF."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from phonotope.plugin import Dependence, InputError, Tier, unique_names
from phonotope_plugins.readers.elan_xml import parse_eaf, time_origin
from phonotope_plugins.readers.model_marks import ELAN_ANNOTATOR
from phonotope_plugins.readers.spans import label_text, parse_number, tier_of

_Times = dict[str, tuple[float, float]]
"""The start and end of each annotation in milliseconds, by its id."""

_DEPENDENCES: dict[str | None, Dependence] = {
    "Symbolic_Association": "association",
    "Symbolic_Subdivision": "symbolic subdivision",
    "Time_Subdivision": "time subdivision",
    "Included_In": "inclusion",
}


def read_elan(path: Path, rate: int) -> dict[str, Tier]:
    """Every tier, in seconds of the recording.

    As in ELAN, annotations without times of their own share their parent's time equally.
    """
    document = parse_eaf(path, label_text(path))
    times, origin = annotation_times(path, document)
    tiers = {}
    for name, element in tier_elements(document).items():
        spans = []
        for annotation in element.findall("ANNOTATION/*"):
            key = annotation.get("ANNOTATION_ID", "")
            if key not in times:
                raise InputError(f"In {path.name}, the annotation {key!r} has no time.")
            start, end = times[key]
            label = annotation.findtext("ANNOTATION_VALUE", "")
            spans.append((origin + start, origin + end, label))
        tiers[name] = replace(
            tier_of(path, spans, 1000),
            origin="model" if element.get("ANNOTATOR") == ELAN_ANNOTATOR else "file",
            speaker=element.get("PARTICIPANT", "").strip(),
            parent=element.get("PARENT_REF", ""),
            dependence=dependence_of(document, element),
        )
    return tiers


def tier_elements(document: Element) -> dict[str, Element]:
    """By the names under which the tiers are read."""
    elements = document.findall("TIER")
    names = unique_names(element.get("TIER_ID", "") for element in elements)
    return dict(zip(names, elements, strict=True))


def annotation_times(path: Path, document: Element) -> tuple[_Times, float]:
    """The annotations' times, and the position in the recording from which they count."""
    tiers = document.findall("TIER")
    try:
        times = _aligned_times(document, tiers)
        _add_referring_times(tiers, times)
        return times, time_origin(document)
    except ValueError as error:
        raise InputError(f"{path.name} has a time that is not a number: {error}.") from error


def linguistic_type(document: Element, tier: Element) -> Element:
    """An empty one if the file lacks it."""
    for element in document.findall("LINGUISTIC_TYPE"):
        if element.get("LINGUISTIC_TYPE_ID") == tier.get("LINGUISTIC_TYPE_REF"):
            return element
    return Element("LINGUISTIC_TYPE")


def dependence_of(document: Element, tier: Element) -> Dependence | None:
    if tier.get("PARENT_REF") is None:
        return None
    declared = _DEPENDENCES.get(linguistic_type(document, tier).get("CONSTRAINTS"))
    if declared is not None:
        return declared
    # Scripts often leave the constraint out, but the annotations show it.
    if tier.find("ANNOTATION/REF_ANNOTATION[@PREVIOUS_ANNOTATION]") is not None:
        return "symbolic subdivision"
    if tier.find("ANNOTATION/REF_ANNOTATION") is None:
        return "inclusion"
    return "association"


def _aligned_times(document: Element, tiers: list[Element]) -> _Times:
    slots: dict[str, float] = {
        slot.get("TIME_SLOT_ID", ""): parse_number(slot.attrib["TIME_VALUE"])
        for slot in document.findall("TIME_ORDER/TIME_SLOT")
        if "TIME_VALUE" in slot.attrib
    }
    times: _Times = {}
    waiting = [
        {
            x.get("ANNOTATION_ID", ""): (x.get("TIME_SLOT_REF1", ""), x.get("TIME_SLOT_REF2", ""))
            for x in tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
        }
        for tier in sorted(tiers, key=tier_depths(tiers).__getitem__)
    ]
    for annotations in waiting:
        following = dict(annotations.values())
        for first in [slot for slot in following if slot in slots]:
            chain = [first, following.pop(first)]
            while chain[-1] not in slots and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if len(chain) > 2 and chain[-1] in slots:
                steps = np.linspace(slots[first], slots[chain[-1]], len(chain)).tolist()
                slots |= zip(chain, steps, strict=True)
        for key, (first, last) in annotations.items():
            if first in slots and last in slots:
                times[key] = slots[first], slots[last]
    return times


def _add_referring_times(tiers: list[Element], times: _Times) -> None:
    for tier in sorted(tiers, key=tier_depths(tiers).__getitem__):
        children = defaultdict(list)
        for annotation in tier.findall("ANNOTATION/REF_ANNOTATION"):
            children[annotation.get("ANNOTATION_REF", "")].append(annotation)
        for parent in children.keys() & times.keys():
            keys = _in_order(children[parent])
            edges = np.linspace(*times[parent], len(keys) + 1).tolist()
            times |= zip(keys, pairwise(edges), strict=True)


def _in_order(siblings: list[Element]) -> list[str]:
    """The ids of one parent's annotations, each of which may name the one before it."""
    keys = [sibling.get("ANNOTATION_ID", "") for sibling in siblings]
    following = dict(zip((x.get("PREVIOUS_ANNOTATION", "") for x in siblings), keys, strict=True))
    ordered = [""]
    while ordered[-1] in following:
        ordered.append(following.pop(ordered[-1]))
    if len(ordered) > len(keys):
        return ordered[1:]
    return keys


def tier_depths(tiers: list[Element]) -> dict[Element, int]:
    """The number of ancestors of each tier, since a parent's times must be known first."""
    parents = {tier.get("TIER_ID"): tier.get("PARENT_REF") for tier in tiers}
    depths = {}
    for tier in tiers:
        depth = 0
        parent = tier.get("PARENT_REF")
        while parent is not None and depth < len(tiers):
            depth = depth + 1
            parent = parents.get(parent)
        depths[tier] = depth
    return depths
