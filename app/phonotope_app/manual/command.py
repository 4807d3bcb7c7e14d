"""`phonotope manual`."""

import webbrowser
from pathlib import Path

import click

from phonotope_app.cli.common import OUTPUT, json_option, show


@click.command()
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    metavar="FOLDER",
    help="Write the site into this new folder, and do not open it.",
)
@json_option
def manual(output: Path | None, as_json: bool) -> None:
    """Open the manual in the web browser. It needs no network."""
    from phonotope_app.manual.site import site_in_cache, write_site

    page = site_in_cache() if output is None else write_site(output)
    show({"manual": str(page)}, as_json)
    if output is None:
        webbrowser.open(page.resolve().as_uri())
