"""Writes a parsed XML document back with the original text of all that has not changed.

ElementTree's own writer drops comments and respells every tag, so a file under version control
would differ on every line after one edit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

_MARKUP = re.compile(
    r"<!--.*?-->|<\?.*?\?>|<!\[CDATA\[.*?\]\]>|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>"
    r"""|(?P<end></[^>]+>)|(?P<start><(?:"[^"]*"|'[^']*'|[^'">])++>)""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(\s+)([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INDENT = "    "


@dataclass
class _Spelling:
    """How an element stood in the file, and what it held then."""

    before: str
    start_tag: str
    attributes: dict[str, str]
    text: str | None
    before_end: str = ""
    """All that lies between the end tag and the last child, or the start tag if it has none."""
    end_tag: str = ""


class XmlSource:
    """Make it before `root`, which was parsed from `text`, is changed.

    Raises a ValueError if the two do not match, as when an entity stands for elements.
    """

    def __init__(self, text: str, root: Element) -> None:
        self._root = root
        self._spellings = dict[Element, _Spelling]()
        elements = root.iter()
        open_elements = []
        reached = 0
        for match in _MARKUP.finditer(text):
            if match["start"]:
                element = next(elements)
                before = text[reached : match.start()]
                spelling = _Spelling(before, match[0], dict(element.attrib), element.text)
                self._spellings[element] = spelling
                if not match[0].endswith("/>"):
                    open_elements.append(spelling)
            elif match["end"]:
                spelling = open_elements.pop()
                spelling.before_end = text[reached : match.start()]
                spelling.end_tag = match[0]
            else:
                continue
            reached = match.end()
        if next(elements, None) is not None:
            raise ValueError("it defines entities that hold elements")
        self._ending = text[reached:]

    def text(self) -> str:
        return "".join(self._parts(self._root, "")) + self._ending

    def _parts(self, element: Element, line_start: str) -> Iterator[str]:
        """`line_start` is the white space that goes before the element if it is new."""
        old = self._spellings.get(element)
        if old is None:
            old = _Spelling(line_start, f"<{element.tag}/>", {}, None)
        yield old.before
        start_tag = _with_attributes(old.start_tag, old.attributes, element.attrib)
        if not old.end_tag and not len(element) and element.text is None:
            yield start_tag
            return
        yield start_tag if old.end_tag else start_tag.removesuffix("/>").rstrip() + ">"
        own_start = _line_start(old.before)
        child_start = own_start + _INDENT if own_start else ""
        known = [self._spellings[child] for child in element if child in self._spellings]
        if known:
            child_start = _line_start(known[0].before)
        for child in element:
            yield from self._parts(child, child_start)
        if element.text != old.text:
            yield _escaped(element.text or "")
        else:
            yield old.before_end if old.end_tag else own_start
        yield old.end_tag or f"</{element.tag}>"


def _line_start(before: str) -> str:
    """The line break and indentation that end a text; empty if it does not end so."""
    match = re.search(r"\n[ \t]*\Z", before)
    return match[0] if match else ""


def _with_attributes(tag: str, old: dict[str, str], new: dict[str, str]) -> str:
    if old == new:
        return tag

    def rewritten(match: re.Match[str]) -> str:
        space, name, equals, _ = match.groups()
        if old.get(name) == new.get(name):
            return match[0]
        if name in new:
            return f"{space}{name}{equals}{_quoted(new[name])}"
        return ""

    tag = _ATTRIBUTE.sub(rewritten, tag)
    added = "".join(f" {name}={_quoted(value)}" for name, value in new.items() if name not in old)
    body = tag.removesuffix(">").removesuffix("/").rstrip()
    return body + added + tag[len(body) :]


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub("", text), {"\r": "&#13;"})


def _quoted(text: str) -> str:
    return '"' + _escaped(text).replace('"', "&quot;").replace("\n", "&#10;") + '"'
