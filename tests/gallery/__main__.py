"""Draws every view of the window at two sizes and in both themes.

    python -m tests.gallery FOLDER [--update]
    python -m tests.gallery docs/pictures --manual all

FOLDER gets the pictures and an index.html. With --update, the start page's thumbnails are replaced
too. With --manual, it gets only the manual's pictures and the README's animation.
Without a screen, set QT_QPA_PLATFORM=offscreen.
"""

import html
import os
import tempfile
from itertools import product
from pathlib import Path

import click
from PySide6.QtWidgets import QApplication

from phonotope.base import registry
from phonotope.base.descriptors import Example
from tests.app.driver import Driver, wait
from tests.gallery.faults import faults, laid_out, map_fraction
from tests.gallery.manual import PARTS, draw_pictures
from tests.gallery.thumbnails import save_thumbnail
from tests.gallery.views import SIZES, THEMES, tour


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--update", is_flag=True, help="Replace the start page's thumbnails.")
@click.option("--quick", is_flag=True, help="Only the small size and the light theme.")
@click.option(
    "--manual",
    type=click.Choice(["all", *PARTS]),
    multiple=True,
    help="Which of the manual's pictures to draw.",
)
def main(folder, update, quick, manual):
    folder.mkdir(parents=True, exist_ok=True)
    if manual:
        draw_pictures(folder, list(PARTS if "all" in manual else manual))
        return
    user, page = Driver(), ["<!doctype html><meta charset=utf-8><title>Phonotope's views</title>"]
    actions, layout = user.workspace.actions, user.workspace.layout
    examples = registry.every(Example)
    featured = [f"example.{example.name}" for example in examples if example.featured]
    modes, sizes = (THEMES[:1], SIZES[:1]) if quick else (THEMES, SIZES[::-1])
    try:
        for name, widget in tour(user):
            page.append(f"<h2>{html.escape(name)}</h2>")
            # A change of theme is slow, so each view begins in the theme that the last ended in.
            modes = modes[::-1]
            for mode, size in product(modes, sizes):
                layout.set_theme(mode)
                user.window.resize(*size)
                wait(300)
                user.workspace.messages.clear("sound")  # The machine may have no loudspeaker.
                user.window.toast.hide()
                laid_out()
                path = folder / f"{name}-{size[0]}-{mode}.png"
                widget.grab().save(str(path))
                page.append(f'<a href="{path.name}"><img src="{path.name}" width="24%"></a>')
                for fault in faults(widget) if mode == "light" else ():
                    click.echo(f"{path.name}: {fault}")
                if name == "example.english" and mode == "light":
                    covered = map_fraction(user.tabs.front.plot.canvas, size)
                    click.echo(f"At {size[0]}×{size[1]} the map covers {covered:.1%}.")
                if update and name in featured and size == SIZES[0]:
                    save_thumbnail(user.tabs.front.scene, actions[name], mode == "dark")
    finally:
        user.window.shut()
    (folder / "index.html").write_text("\n".join(page), encoding="utf-8")


if __name__ == "__main__":
    application = QApplication([])
    with tempfile.TemporaryDirectory() as home:
        os.environ["PHONOTOPE_HOME"] = home  # So that no recent project or preference shows.
        main()
