"""Builds the manual with Sphinx, from the README, the pages in docs and the generated reference.

The site is built where it is read, so that its reference lists the user's own plugins too.
"""

import hashlib
import io
import logging
import posixpath
import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from filelock import FileLock

from phonotope import InputError, __version__
from phonotope.base.arrays import Report
from phonotope.base.folders import cache_folder
from phonotope_app.manual.reference import API, PLUGIN_API, reference_pages

_log = logging.getLogger(__name__)

_HERE = Path(__file__).parent
_FRONT_PAGE = "index.html"
_LINK = re.compile(r"(?<!!)\[([^\]]+)\]\(([^)#:]+)(#[^)]*)?\)")
_CONTENTS_ROW = re.compile(r"^\| (?:\*\*(.+?)\*\*|\[(.+?)\]\((docs/[^)]+)\.md\))", re.MULTILINE)
_SETTINGS: dict[str, Any] = {
    "project": "Phonotope",
    "release": __version__,
    "extensions": ["myst_parser", "sphinx.ext.autodoc", "phonotope_app.manual.mathml"],
    "myst_enable_extensions": ["dollarmath"],
    "myst_heading_anchors": 3,
    "smartquotes": False,  # It would turn the two hyphens of an option into a dash.
    "default_role": "literal",
    "autodoc_inherit_docstrings": False,
    "autodoc_member_order": "bysource",
    "python_maximum_signature_line_length": 90,
    "autodoc_typehints": "none",  # NumPy's aliases expand to several lines each.
    "toc_object_entries_show_parents": "hide",
    "html_theme": "furo",
    "html_title": "Phonotope manual",
    "html_favicon": str(_HERE.parent / "widgets" / "phonotope.svg"),
    "html_static_path": [str(_HERE / "manual.css")],
    "html_css_files": ["manual.css"],
    "html_math_renderer": "mathml",
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_show_sphinx": False,
    "html_use_index": False,
    # A summary is fetched from its page, which browsers forbid to a page opened from a file.
    "html_show_search_summary": False,
}


def cached_site(report: Report) -> Path:
    """The front page of the site in the cache, which is built if its sources have changed."""
    sources, cache = _sources(), cache_folder("manual")
    site = cache / "site"
    stamp = cache / "site.sha256"
    digest = _digest(sources)
    with FileLock(cache / "lock"):
        if not ((site / _FRONT_PAGE).exists() and stamp.exists() and stamp.read_text() == digest):
            stamp.unlink(missing_ok=True)
            shutil.rmtree(site, ignore_errors=True)
            _build(sources, site, report)
            stamp.write_text(digest)
    return site / _FRONT_PAGE


def write_site(folder: Path, report: Report) -> Path:
    """Copy the site into a new or empty folder, and return its front page there."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"The manual needs a new or empty folder, and {folder} is neither.")
    shutil.copytree(cached_site(report).parent, folder, dirs_exist_ok=True)
    return folder / _FRONT_PAGE


def _sources() -> dict[str, bytes]:
    """The content of every file that Sphinx reads, by its path in the site."""
    installed = _HERE / "source"
    root = installed if installed.is_dir() else _HERE.parents[2]
    files = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted((root / "docs").rglob("*.*"))
    }
    readme = (root / "README.md").read_text("utf-8")
    files["index.md"] = (readme + _contents(readme)).encode()
    reference = {f"reference/{name}": text for name, text in reference_pages().items()}
    files |= {f"docs/{name}": text.encode() for name, text in reference.items()}
    files["docs/reference.md"] += _toctree([":maxdepth: 1", "", *reference]).encode()
    for name in [name for name in files if name.endswith(".md")]:
        files[name] = _without_outside_links(name, files).encode()
    return files


def _toctree(lines: list[str]) -> str:
    return "\n".join(["", "```{toctree}", *lines, "```", ""])


def _contents(readme: str) -> str:
    """The site's navigation follows the README's table of pages, where a bold row starts a part."""
    parts: list[list[str]] = []
    for caption, title, page in _CONTENTS_ROW.findall(readme):
        if caption:
            parts.append([":hidden:", f":caption: {caption}", ""])
        else:
            parts[-1].append(f"{title} <{page}>")
    return "".join(map(_toctree, parts))


def _without_outside_links(page: str, files: dict[str, bytes]) -> str:
    """The page's text. A link to the rest of the repository becomes the file's name."""

    def rewritten(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[2]))
        if target == "README.md":
            return link[0].replace("README.md", "index.md")
        if target in files or target.startswith("docs/"):
            return link[0]
        if target in link[1]:
            return link[1]
        return f"{link[1]} (`{target}` in the repository)"

    return _LINK.sub(rewritten, files[page].decode())


def _digest(sources: dict[str, bytes]) -> str:
    """Of the pages, of the code that builds them, and of the modules with the API's docstrings."""
    specs = (find_spec(module) for module, _ in (API | PLUGIN_API).values())
    modules = [Path(spec.origin) for spec in specs if spec and spec.origin]
    code = [path.read_bytes() for path in [*sorted(_HERE.glob("*.*")), *modules]]
    parts = [__version__.encode(), *map(str.encode, sources), *sources.values(), *code]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def _build(sources: dict[str, bytes], site: Path, report: Report) -> None:
    # Imported late, so that opening a site that is already built is quick.
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace, patch_docutils

    # The theme's colours call logging.basicConfig, which would print our log on the console. It
    # does nothing if the root logger has a handler.
    if not logging.root.handlers:
        logging.root.addHandler(logging.NullHandler())
    warnings, done = io.StringIO(), list[str]()
    steps = 2 * sum(name.endswith(".md") for name in sources)  # Each page is read, then written.

    def advance(app: Sphinx, page: str, *details: object) -> None:
        done.append(page)
        report(min(1.0, len(done) / steps), "Building the manual")

    with tempfile.TemporaryDirectory() as work, patch_docutils(None), docutils_namespace():
        for name, content in sources.items():
            (path := Path(work, "source", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        folders = Path(work, "source"), None, site, Path(work, "doctrees")
        app = Sphinx(*folders, "html", dict(_SETTINGS), status=None, warning=warnings)
        app.connect("source-read", advance)
        app.connect("html-page-context", advance)
        app.build()
    if warnings.getvalue():
        _log.warning("While building the manual:\n%s", click.unstyle(warnings.getvalue()))
