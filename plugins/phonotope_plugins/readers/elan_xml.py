"""What the reader and the writer of ELAN files share."""

import os
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from phonotope.plugin import InputError, reading
from phonotope_plugins.readers.spans import label_text

_END_OF_HEADER = re.compile(r"</HEADER\s*>")


def parse_eaf(path: Path, content: str) -> ElementTree.Element:
    """The root element of the ELAN file at `path`, from its content."""
    try:
        document = ElementTree.fromstring(content.strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path.name} is not a whole ELAN file: {error}.") from error
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path.name} is not an ELAN file.")
    return document


def media_descriptors(document: ElementTree.Element) -> list[ElementTree.Element]:
    """The linked media, with the audio before any video."""
    media = document.findall("HEADER/MEDIA_DESCRIPTOR")
    return sorted(media, key=lambda medium: not medium.get("MIME_TYPE", "").startswith("audio"))


def time_origin(document: ElementTree.Element) -> float:
    """The position in the recording, in milliseconds, from which the annotations' times count."""
    media = media_descriptors(document)
    if media:
        return float(media[0].get("TIME_ORIGIN", "0"))
    return 0.0


def linked_media(path: Path) -> list[str]:
    """The paths at which an ELAN file may mean its recording to be, the likeliest first."""
    try:
        with reading(path):
            header = _END_OF_HEADER.split(label_text(path), maxsplit=1)[0]
        document = parse_eaf(path, f"{header}</HEADER></ANNOTATION_DOCUMENT>")
    except InputError:  # It is then listed among the files that were left unread.
        return []
    paths = []
    for medium in media_descriptors(document):
        relative = medium.get("RELATIVE_MEDIA_URL", "").removeprefix("file:").lstrip("/")
        if relative:
            paths.append(os.path.normpath(path.parent / relative))
        paths.append(medium.get("MEDIA_URL", ""))
    # ELAN does not escape its links, but scripts that write its format often do.
    return [spelling for link in paths if link for spelling in (link, unquote(link))]
