"""What the reader and the writer of ELAN files share."""

from pathlib import Path
from xml.etree import ElementTree

from phonotope.errors import InputError


def parse_eaf(path: Path, content: str | bytes) -> ElementTree.Element:
    """The root element of the ELAN file at `path`, from its content."""
    try:
        document = ElementTree.fromstring(content.strip() if isinstance(content, str) else content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path.name} is not a whole ELAN file: {error}.") from error
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path.name} is not an ELAN file.")
    return document


def time_origin(document: ElementTree.Element) -> float:
    """The position in the recording, in milliseconds, from which the annotations' times count."""
    media = document.findall("HEADER/MEDIA_DESCRIPTOR")
    audio = [each for each in media if each.get("MIME_TYPE", "").startswith("audio")] or media
    return float(audio[0].get("TIME_ORIGIN", "0")) if audio else 0.0
