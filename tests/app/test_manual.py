"""The manual: its code runs, its site is whole and offline, and its reference is complete."""

import json
import re
import shlex
from urllib.parse import unquote, urlsplit

import click
import pytest
from bs4 import BeautifulSoup
from PySide6.QtWidgets import QDialog, QTextBrowser

import phonotope
from phonotope.base import registry
from phonotope.base.descriptors import Configurable
from phonotope.plugin import FrontEndKind, Method
from phonotope_app.cli import main
from phonotope_app.manual import pages, reference, site
from tests.app.driver import Driver
from tests.helpers import ROOT, cli, refusal

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [each for each in PAGES if BLOCK.search(each.read_text("utf-8"))], ids=lambda p: p.stem
)
def test_the_code_in_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
            continue
        for program, *words in map(shlex.split, code.replace("\\\n", " ").splitlines()):
            assert program == "phonotope" and cli(*words)
            if "-o" in words:
                assert (tmp_path / words[words.index("-o") + 1]).exists()


def test_links_lead_somewhere_in_the_repository():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_picture_is_used_and_small():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for picture in (ROOT / "docs" / "pictures").iterdir():
        assert f"pictures/{picture.name})" in text
        assert picture.stat().st_size < (1_000_000 if picture.suffix == ".gif" else 200_000)


def test_the_options_in_the_prose_exist():
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    options = {name for command in commands for each in command.params for name in each.opts}
    for page in PAGES:
        if page.name not in ("measurements.md", "install.md"):  # These run other programs too.
            named = set(re.findall(r"[` ](--[a-z][a-z-]+)", page.read_text("utf-8")))
            assert named <= options | {"--help"}, page.name


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual").resolve()
    assert cli("manual", "-o", folder) == {"manual": str(folder / "index.html")}
    return Site(folder)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.pages = {
            path: BeautifulSoup(path.read_bytes(), "html.parser") for path in folder.rglob("*.html")
        }

    def sections(self, name):
        """The code in each section of a reference page, by the code in its heading."""
        page, sections = self.pages[self.folder / "docs" / "reference" / name], {}
        for code in page.select("article h2 code, article h3 code, article td code"):
            if code.parent.name in ("h2", "h3"):
                heading = code.text
            sections[heading] = f"{sections.get(heading, '')} {code.text}"
        return sections

    def documented(self, name):
        """The functions, classes and members on a page of the API."""
        page = self.pages[self.folder / "docs" / "reference" / name]
        return {code.text.rpartition(".")[2] for code in page.select("h3 code, h4 code")}


def test_every_page_is_in_the_navigation_and_formulas_are_typeset(built):
    links = built.pages[built.folder / "index.html"].select("nav a")
    assert {f"docs/{page.stem}.html" for page in PAGES[1:]} <= {link["href"] for link in links}
    assert built.pages[built.folder / "docs" / "methods.html"].select("math mfrac")


def test_the_site_is_whole_and_loads_nothing_from_the_network(built):
    ids = {path: {tag["id"] for tag in page.select("[id]")} for path, page in built.pages.items()}
    for path, page in built.pages.items():
        for tag in page.select("[href], [src]"):
            url = urlsplit(tag.get("href", tag.get("src")))
            if url.scheme or url.netloc:
                assert tag.name == "a", (path.name, tag)
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.is_file() and target.is_relative_to(built.folder), (path.name, url)
            assert not url.fragment or unquote(url.fragment) in ids[target], (path.name, url)
    for sheet in built.folder.rglob("*.css"):
        assert not re.search(r"@import|url\(['\"]?(https?:)?//", sheet.read_text("utf-8"))


def test_the_search_index_is_a_script(built):
    """A page that is opened from a file may load scripts, but may not fetch data."""
    assert built.pages[built.folder / "index.html"].select("script[src='searchindex.js']")
    script = (built.folder / "searchindex.js").read_text("utf-8")
    sections = json.loads(script.removeprefix("const SECTIONS = ").rstrip(";\n"))
    assert any("Self-organising map" in section["heading"] for section in sections)
    assert any("Lobanov" in section["text"] for section in sections)
    assert any("runner_up_on" in section["text"] for section in sections)
    for section in sections:
        page, _, anchor = section["url"].partition("#")
        assert built.pages[built.folder / page].find(id=anchor).text == section["heading"]


@pytest.mark.parametrize(
    "kind, page", [(Method, "methods.html"), (FrontEndKind, "front-ends.html")]
)
def test_the_reference_has_every_plugin_and_parameter(built, kind, page):
    sections = built.sections(page)
    for plugin in registry.every(kind):
        names = [each.name for each in plugin.params] + list(getattr(plugin, "presets", ()))
        assert set(names) <= set(sections[plugin.name].split()), plugin.name


def test_the_reference_has_every_command_and_option(built):
    sections, context = built.sections("commands.html"), click.Context(main)
    for name in main.list_commands(context):
        options = [p for p in main.get_command(context, name).params if isinstance(p, click.Option)]
        listed = re.findall(r"-[\w-]+", sections[f"phonotope {name}"])
        assert {flag for each in options for flag in each.opts} <= set(listed), name
        assert all(each.help for each in options), name


def test_the_reference_has_the_python_api(built):
    documented = built.documented("python.html")
    assert set(phonotope.__all__) - {"__version__"} | {"predict", "holdout", "steps"} <= documented


def test_the_reference_has_the_plugin_api(built):
    documented = built.documented("plugins.html")
    assert {"choice_schwarz", "first_step", "beside", "slide", "__call__"} <= documented


def test_a_plugin_s_text_stays_text_in_the_reference():
    plugin = Configurable(name="x", target="", declaration=object, title="<b>a|b</b> *$1* `<c>`")
    page = pages.render("docs/x.md", reference._heading(plugin, 2))
    assert BeautifulSoup(page.body, "html.parser").h2.text == "x: <b>a|b</b> *$1* <c>"


def test_the_help_menu_opens_the_site(built, qapp):
    user = Driver()
    try:
        assert user.open_manual().read_bytes() == (built.folder / "index.html").read_bytes()
    finally:
        user.window.shut()


def test_the_site_follows_the_installed_plugins(tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path))
    folder = site.site_in_cache().parent / "docs" / "reference"
    monkeypatch.setattr(site, "reference_pages", lambda: {"methods.md": "# Another plugin"})
    site.site_in_cache()
    assert ["Another plugin" in page.read_text("utf-8") for page in folder.iterdir()] == [True]


def test_the_site_is_not_written_over_other_files(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "new or empty folder" in refusal("manual", "-o", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_about_credits_the_bundled_speech(user):
    user.command("About Phonotope")
    shown = user.window.findChild(QDialog).findChild(QTextBrowser).toPlainText()
    assert "Allison Smith" in shown and "voip.ammdomus.it" in shown
