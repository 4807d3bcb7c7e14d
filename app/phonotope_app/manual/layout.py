"""The HTML template of each page: the navigation, the search box and the list of headings."""

from html import escape

from phonotope import __version__
from phonotope_app.manual.pages import Page

Contents = dict[str, dict[str, str]]
"""For each part of the manual, the path of each page by its title."""

_DOCUMENT = """\
<!doctype html>
<html lang="en" data-root="{root}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Phonotope manual</title>
<link rel="icon" href="{root}phonotope.svg">
<link rel="stylesheet" href="{root}manual.css">
<script defer src="{root}searchindex.js"></script>
<script defer src="{root}search.js"></script>
</head>
<body>
<nav aria-label="Pages">
<a class="home" href="{root}index.html">Phonotope {version}</a>
<input id="search" type="search" placeholder="Search the manual" aria-label="Search the manual">
{navigation}
</nav>
<main>
<section id="results" aria-live="polite" hidden></section>
<article>
{body}
</article>
</main>
<aside aria-label="On this page">
{headings}
</aside>
</body>
</html>
"""


def html_document(page: Page, contents: Contents) -> str:
    root = "../" * page.path.count("/")
    navigation = []
    for caption, pages in contents.items():
        navigation.append(f"<p>{escape(caption)}</p>")
        for title, path in pages.items():
            current = ' aria-current="page"' if path == page.path else ""
            navigation.append(f'<a href="{root}{path}"{current}>{escape(title)}</a>')
    headings = [
        f'<a class="level-{section.level}" href="#{section.anchor}">{escape(section.heading)}</a>'
        for section in page.sections
        if section.level in (2, 3)
    ]
    return _DOCUMENT.format(
        root=root,
        title=escape(page.title),
        version=__version__,
        navigation="\n".join(navigation),
        body=page.body,
        headings="\n".join(headings),
    )
