"""A recording's tiers in ELAN's annotation format, EAF 3.0."""

import mimetypes
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from phonotope.plugin import (
    ELAN_ANNOTATOR,
    InputError,
    Recording,
    Tier,
    parse_eaf,
    reading,
    time_origin,
    unique_names,
)
from phonotope_plugins.exporters.tier_layout import tiers_to_write, without_overlaps

_TYPE = "phonotope"
"""The linguistic type of the tiers that are added: time-aligned, with no parent."""
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_tiers(recording: Recording, path: Path) -> None:
    """Times are rounded to ELAN's milliseconds, and a point becomes an annotation of 1 ms.

    If the recording's labels came from an ELAN file, that file is the starting point, so its
    hierarchy of tiers, vocabularies and linked media are kept.
    """
    source = next((x.path for x in recording.file_tiers if x.path.suffix.lower() == ".eaf"), None)
    if source is None:
        document = _new_document(recording)
    else:
        with reading(source):
            document = parse_eaf(source, source.read_bytes())
    present = {id(each.tier) for each in recording.file_tiers if each.path == source}
    tiers = {name: x for name, x in tiers_to_write(recording).items() if id(x) not in present}
    from_source = {each.name for each in recording.file_tiers if each.path == source}
    names = _free_names(document, list(tiers), from_source)
    added = without_overlaps(dict(zip(names, tiers.values(), strict=True)))
    _add_tiers(document, added)
    document.attrib.setdefault(_SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    ElementTree.indent(document, "    ")
    ElementTree.ElementTree(document).write(path, "UTF-8", xml_declaration=True)


def _new_document(recording: Recording) -> Element:
    attributes = {
        "AUTHOR": "",
        "DATE": datetime.now(UTC).isoformat(timespec="seconds"),
        "FORMAT": "3.0",
        "VERSION": "3.0",
    }
    document = Element("ANNOTATION_DOCUMENT", attributes)
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    is_wav = recording.path.suffix.lower() == ".wav"
    kind = "audio/x-wav" if is_wav else mimetypes.guess_type(recording.path.name)[0] or "audio/*"
    SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=recording.path.as_uri(), MIME_TYPE=kind)
    SubElement(document, "TIME_ORDER")
    return document


def _free_names(document: Element, names: list[str], replaced: set[str]) -> list[str]:
    """Remove the tiers that edits replace, and return a free name for each tier to add.

    A tier within a hierarchy stays, since others depend on it. Its edited version goes beside it.
    """
    parents = {tier.get("PARENT_REF") for tier in document.findall("TIER")}
    for tier in document.findall("TIER"):
        name = tier.get("TIER_ID", "")
        if name in replaced and name in names and name not in parents:
            document.remove(tier)
    taken = [tier.get("TIER_ID", "") for tier in document.findall("TIER")]
    wanted = (f"{name} (edited)" if name in taken and name in replaced else name for name in names)
    return unique_names([*taken, *wanted])[len(taken) :]


def _add_tiers(document: Element, tiers: dict[str, Tier]) -> None:
    order = document.find("TIME_ORDER")
    if order is None:
        raise InputError("The recording's ELAN file has no TIME_ORDER.")
    origin = time_origin(document)
    slots = _new_ids(document, "TIME_SLOT_ID", "ts")
    annotations = _new_ids(document, "ANNOTATION_ID", "a")
    position = 1 + list(document).index([order, *document.findall("TIER")][-1])
    for name, tier in tiers.items():
        element = Element("TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=_NOT_IN_XML.sub("", name))
        if tier.speaker:
            element.set("PARTICIPANT", tier.speaker)
        if tier.origin == "model":
            element.set("ANNOTATOR", ELAN_ANNOTATOR)
        for start, end, label in _milliseconds(tier, origin):
            annotation = SubElement(SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            annotation.set("ANNOTATION_ID", next(annotations))
            for key, time in (("TIME_SLOT_REF1", start), ("TIME_SLOT_REF2", end)):
                annotation.set(key, slot := next(slots))
                SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
            SubElement(annotation, "ANNOTATION_VALUE").text = _NOT_IN_XML.sub("", label)
        document.insert(position, element)
        position += 1
    order[:] = _in_time_order(order)
    if all(x.get("LINGUISTIC_TYPE_ID") != _TYPE for x in document.findall("LINGUISTIC_TYPE")):
        kind = {"GRAPHIC_REFERENCES": "false", "LINGUISTIC_TYPE_ID": _TYPE}
        document.insert(position, Element("LINGUISTIC_TYPE", kind, TIME_ALIGNABLE="true"))
    for counter in document.findall("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
        counter.text = next(annotations).removeprefix("a")


def _milliseconds(tier: Tier, origin: float) -> Iterator[tuple[int, int, str]]:
    """The labelled spans, each at least 1 ms long and clear of the one before."""
    reached = 0
    for start, end, label in zip(
        tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True
    ):
        if label or tier.points:
            first = max(reached, round(1000 * start - origin))
            reached = max(first + 1, round(1000 * end - origin))
            yield first, reached, label


def _new_ids(document: Element, attribute: str, prefix: str) -> Iterator[str]:
    """Ids that follow the highest one in the document."""
    numbers = (x.get(attribute, "").removeprefix(prefix) for x in document.iter())
    highest = max((int(number) for number in numbers if number.isdecimal()), default=0)
    return (f"{prefix}{number}" for number in count(highest + 1))


def _in_time_order(order: Element) -> list[Element]:
    """ELAN expects its time slots sorted. One without a time stays behind the slot before it."""
    times, last = {}, 0.0
    for slot in order:
        times[slot] = last = float(slot.get("TIME_VALUE", last))
    return sorted(order, key=times.__getitem__)
