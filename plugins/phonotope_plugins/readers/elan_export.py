"""Writes ELAN files: the user's own with changes made in it, or a new one in EAF 3.0."""

import mimetypes
import os
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from phonotope.plugin import Change, InputError, LabelFile, Tier, reading
from phonotope_plugins.readers.elan import tier_elements
from phonotope_plugins.readers.elan_editing import AnnotationEditor
from phonotope_plugins.readers.elan_xml import media_descriptors, parse_eaf
from phonotope_plugins.readers.model_marks import ELAN_ANNOTATOR
from phonotope_plugins.readers.spans import MAX_LABEL_BYTES
from phonotope_plugins.readers.text import TextFile
from phonotope_plugins.readers.xml_source import XmlSource

_TYPE = "phonotope"
"""The linguistic type of the tiers that are added: time-aligned, with no parent."""
_EMPTY_DOCUMENT = """\
<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="{date}" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
    <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/>
    <TIME_ORDER/>
</ANNOTATION_DOCUMENT>
"""
_OTHER_ENCODING = re.compile(r"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)


def elan_content(file: LabelFile) -> bytes:
    """The exporter of tiers. Times are rounded to ELAN's milliseconds, and a point lasts one."""
    path = file.source or file.target
    original = _original(file)
    document = parse_eaf(path, original.text)
    try:
        source = XmlSource(original.text, document)
    except ValueError as error:
        raise InputError(f"{path.name} cannot be changed, because {error}.") from error
    _link_media(document, file)
    tiers = tier_elements(document)
    changes: dict[Element, tuple[Change, ...]] = {}
    for changed in file.changed:
        if changed.name not in tiers:
            raise InputError(f"{path.name} changed during the export. Export again.")
        changes[tiers[changed.name]] = changed.changes
        if changed.by_model:
            tiers[changed.name].set("ANNOTATOR", ELAN_ANNOTATOR)
        elif tiers[changed.name].get("ANNOTATOR") == ELAN_ANNOTATOR:
            del tiers[changed.name].attrib["ANNOTATOR"]
    for name, tier in file.added.items():
        spans = tier.spans_with_blanks()
        kept = (span for span in spans if span[2] or tier.points or span[1] > span[0])
        changes[_add_tier(document, name, tier)] = tuple(Change(None, span) for span in kept)
    points = {name for name, tier in file.added.items() if tier.points}
    points |= {tier.name for tier in file.recording.file_tiers if tier.tier.points}
    AnnotationEditor(path, document, points).apply(changes)
    return original.encoded(source.text(), "xmlcharrefreplace")


def _original(file: LabelFile) -> TextFile:
    if file.source is None:
        return TextFile(
            _EMPTY_DOCUMENT.format(date=datetime.now(UTC).isoformat(timespec="seconds"))
        )
    with reading(file.source):
        original = TextFile.read(file.source, MAX_LABEL_BYTES)
    if original.text.isascii() and _OTHER_ENCODING.match(original.text):
        return replace(original, encoding="ascii")
    return original


def _add_tier(document: Element, name: str, tier: Tier) -> Element:
    element = Element("TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
    if tier.speaker:
        element.set("PARTICIPANT", tier.speaker)
    if tier.origin == "model":
        element.set("ANNOTATOR", ELAN_ANNOTATOR)
    earlier = [child for child in document if child.tag in ("HEADER", "TIME_ORDER", "TIER")]
    position = 1 + list(document).index(earlier[-1])
    document.insert(position, element)
    if document.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{_TYPE}']") is None:
        kind = {"GRAPHIC_REFERENCES": "false", "LINGUISTIC_TYPE_ID": _TYPE}
        document.insert(position + 1, Element("LINGUISTIC_TYPE", kind, TIME_ALIGNABLE="true"))
    return element


def _link_media(document: Element, file: LabelFile) -> None:
    """Make the links right for the folder in which the file will lie.

    ELAN writes paths into its URLs as they are, and does not decode escapes such as `%20`.
    """
    audio, folder = file.recording.path, file.target.parent
    url = "file:///" + audio.as_posix().lstrip("/")
    if file.source is None:
        kind = mimetypes.guess_type(audio.name)[0] or "audio/*"
        kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else kind
        medium = SubElement(document[0], "MEDIA_DESCRIPTOR", MEDIA_URL=url, MIME_TYPE=kind)
        _set_relative(medium, "RELATIVE_MEDIA_URL", audio, folder)
        return
    has_moved = file.source.parent.resolve() != folder.resolve()
    for medium in media_descriptors(document):
        link = medium.get("MEDIA_URL", "")
        is_escaped = link != url and unquote(link) == url
        if is_escaped:
            medium.set("MEDIA_URL", url)
        is_recording = audio.name in {re.split(r"[/\\]", x)[-1] for x in (link, unquote(link))}
        if is_recording and (has_moved or is_escaped):
            _set_relative(medium, "RELATIVE_MEDIA_URL", audio, folder)
        elif has_moved:
            _move_relative(medium, "RELATIVE_MEDIA_URL", file.source.parent, folder)
    for linked in document.findall("HEADER/LINKED_FILE_DESCRIPTOR") if has_moved else ():
        _move_relative(linked, "RELATIVE_LINK_URL", file.source.parent, folder)


def _move_relative(element: Element, attribute: str, old_folder: Path, folder: Path) -> None:
    if element.get(attribute):
        _set_relative(element, attribute, old_folder / element.attrib[attribute], folder)


def _set_relative(element: Element, attribute: str, path: Path, folder: Path) -> None:
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        relative = Path(os.path.relpath(path, folder)).as_posix()
        element.set(attribute, relative if relative.startswith("../") else f"./{relative}")
