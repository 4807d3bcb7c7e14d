"""Turns one page of Markdown into HTML, and into the plain text that the search looks through."""

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

_LINK_TO_PAGE = re.compile(r"^[^:#]+\.md(?=#|$)")


@dataclass(frozen=True)
class Section:
    """A heading and the text up to the next one."""

    level: int
    heading: str
    anchor: str
    paragraphs: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    path: str
    """Within the site, such as "docs/explore.html"."""
    body: str
    """HTML."""
    sections: list[Section]

    @property
    def title(self) -> str:
        return self.sections[0].heading


def html_name(markdown_name: str) -> str:
    return markdown_name.replace("README.md", "index.md").removesuffix(".md") + ".html"


def render(name: str, text: str) -> Page:
    """`name` is the page's path in the repository. Its `text` must begin with a heading."""
    markdown = _markdown()
    tokens = markdown.parse(text)
    for token in tokens:
        for child in token.children or ():
            if child.type == "link_open":
                target = str(child.attrs["href"])
                child.attrs["href"] = _LINK_TO_PAGE.sub(lambda page: html_name(page[0]), target)
    body = markdown.renderer.render(tokens, markdown.options, {})
    return Page(html_name(name), body, _sections(tokens))


@cache
def _markdown() -> MarkdownIt:
    # HTML is not read, so that tags in a plugin's description stay text.
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return markdown.use(anchors_plugin, max_level=4).use(dollarmath_plugin, renderer=_mathml)


def _mathml(latex: str, options: dict[str, Any]) -> str:
    """Browsers draw MathML without a script or a download."""
    return convert(latex, display="block" if options["display_mode"] else "inline")


def _sections(tokens: list[Token]) -> list[Section]:
    sections: list[Section] = []
    for previous, token in pairwise(tokens):
        if previous.type == "heading_open":
            level = int(previous.tag.removeprefix("h"))
            sections.append(Section(level, _plain_text(token), str(previous.attrs["id"])))
        elif token.type in ("inline", "fence"):
            sections[-1].paragraphs.append(_plain_text(token))
    return sections


def _plain_text(token: Token) -> str:
    if token.children is None:
        return token.content
    return "".join(
        " " if child.type == "softbreak" else child.content
        for child in token.children
        if child.type != "math_inline"
    )
