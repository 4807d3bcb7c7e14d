"""Builds the manual's site from the README, the pages in docs and the generated reference.

The site is built where it is read, so that its reference lists the user's own plugins too.
"""

import json
import posixpath
import re
import shutil
from pathlib import Path

from filelock import FileLock

from phonotope import InputError
from phonotope.base.arrays import Report, unreported
from phonotope.base.folders import cache_folder
from phonotope_app.manual.layout import Contents, html_document
from phonotope_app.manual.pages import Page, html_name, render
from phonotope_app.manual.reference import reference_pages

_HERE = Path(__file__).parent
_ASSETS = (_HERE / "manual.css", _HERE / "search.js", _HERE.parent / "widgets" / "phonotope.svg")
_FRONT_PAGE = "index.html"
_LINK = re.compile(r"(?<!!)\[([^\]]+)\]\(([^)#:]+)(#[^)]*)?\)")
_CONTENTS_ROW = re.compile(r"^\| (?:\*\*(.+?)\*\*|\[(.+?)\]\((docs/[^)]+\.md)\))", re.MULTILINE)


def site_in_cache(report: Report = unreported) -> Path:
    """Build the site in the cache, and return its front page."""
    report(0.0, "Building the manual")
    cache = cache_folder("manual")
    with FileLock(cache / "lock"):
        shutil.rmtree(cache / "site", ignore_errors=True)
        return _build(cache / "site")


def write_site(folder: Path) -> Path:
    """Build the site in a new or empty folder, and return its front page."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"The manual needs a new or empty folder, and {folder} is neither.")
    return _build(folder)


def _build(folder: Path) -> Path:
    installed = _HERE / "source"
    root = installed if installed.is_dir() else _HERE.parents[2]
    texts = _markdown_pages(root)
    contents = _contents(texts["README.md"])
    pages = [render(name, _without_outside_links(name, text)) for name, text in texts.items()]

    shutil.copytree(root / "docs" / "pictures", folder / "docs" / "pictures", dirs_exist_ok=True)
    for asset in _ASSETS:
        shutil.copyfile(asset, folder / asset.name)
    for page in pages:
        (folder / page.path).parent.mkdir(exist_ok=True)
        (folder / page.path).write_text(html_document(page, contents), "utf-8")
    (folder / "searchindex.js").write_text(_search_index(pages), "utf-8")
    return folder / _FRONT_PAGE


def _markdown_pages(root: Path) -> dict[str, str]:
    """The text of each page, by its path in the repository."""
    paths = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
    texts = {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}
    for name, text in reference_pages().items():
        texts[f"docs/reference/{name}"] = text
        title = text.partition("\n")[0].removeprefix("# ")
        texts["docs/reference.md"] += f"\n- [{title}](reference/{name})"
    return texts


def _contents(readme: str) -> Contents:
    """The site's navigation follows the README's table of pages, where a bold row starts a part."""
    contents: Contents = {}
    for caption, title, page in _CONTENTS_ROW.findall(readme):
        if caption:
            part = contents[caption] = {}
        else:
            part[title] = html_name(page)
    return contents


def _without_outside_links(page: str, text: str) -> str:
    """A link to the rest of the repository becomes the file's name."""

    def rewritten(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[2]))
        if target == "README.md" or target.startswith("docs/"):
            return link[0]
        if target in link[1]:
            return link[1]
        return f"{link[1]} (`{target}` in the repository)"

    return _LINK.sub(rewritten, text)


def _search_index(pages: list[Page]) -> str:
    """A script, because a page that is opened from a file may load scripts but not fetch data."""
    sections = [
        {
            "url": f"{page.path}#{section.anchor}",
            "page": page.title,
            "heading": section.heading,
            "text": " ".join(section.paragraphs),
        }
        for page in pages
        for section in page.sections
    ]
    return f"const SECTIONS = {json.dumps(sections)};\n"
