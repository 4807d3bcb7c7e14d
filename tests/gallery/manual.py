"""The manual's pictures. Each part follows a tutorial, and stops where its page has a picture."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Qt

from phonotope.charts.chart_input import Selection
from phonotope.charts.figure import Style, figure_bytes
from phonotope_app.scenes.animation import animate
from tests.app.driver import Driver, wait
from tests.gallery import lessons
from tests.gallery.front_end import front_end_steps
from tests.gallery.labelling import labelling
from tests.gallery.thumbnails import save_small
from tests.gallery.views import Stop, dialog

METHOD_LESSONS = (
    *("map-unfolding", "kmeans", "em", "lbg", "principal-axes"),
    *("lvq1", "experts", "transcriber", "compression", "language-id"),
)
"""Their last pictures illustrate the pages of "How it works"."""


def _open(user: Driver, example: str) -> None:
    user.command(example)
    user.settle()


def _select(user: Driver, unit: int) -> None:
    user.runs.select(Selection(units=(unit,)))
    user.settle()
    user.workspace.layout.show_side_page("Selection")


def _explore(user: Driver, folder: Path) -> Iterator[Stop]:
    yield "start-page", user.window
    _open(user, "Map the sounds of English")
    yield "window", user.window
    user.chart("Map", "Classes")
    _select(user, 135)
    yield "selection", user.window


def _animation(user: Driver, folder: Path) -> Iterator[Stop]:
    """The README's. The map starts at random, so that there is some ordering to see."""
    _open(user, "English speech")
    run = user.train("som", shape="10x18", init="random")
    style, path = Style(width=170, font=9, dpi=100), folder / "learning.gif"
    animate(run, ("Map", "Classes", {}), style, path, True, lambda *progress: None)
    yield from ()


def _vowels(user: Driver, folder: Path) -> Iterator[Stop]:
    _open(user, "Women and men")
    _open(user, "Measure the vowels")
    user.choose(user.tabs.front.controls["Colour"], "sex")
    user.set(user.field("normalise"), "speaker")
    yield "vowels", user.window


def _label(user: Driver, folder: Path) -> Iterator[Stop]:
    _open(user, "English speech")
    user.train("som")
    yield "label", next(widget for name, widget in labelling(user) if name == "label-ask")


def _classify(user: Driver, folder: Path) -> Iterator[Stop]:
    _open(user, "English speech")
    user.train("lvq", rule="glvq")
    user.chart("Scores", "Confusion")
    yield "confusion", user.window


def _tokenise(user: Driver, folder: Path) -> Iterator[Stop]:
    _open(user, "English speech")
    user.train("lbg")
    user.chart("Codebook", "Cells")
    _select(user, 20)
    yield "codebook", user.window


def _export(user: Driver, folder: Path) -> Iterator[Stop]:
    _open(user, "Vowel formants")
    user.train("som", shape="8x10")
    user.chart("Map", "Classes")
    yield from dialog(user, "figure", "Export a figure…")


def _lessons(user: Driver, folder: Path) -> Iterator[Stop]:
    course = user.window.course
    by_name = {lesson.name: lesson for lesson in course.lessons}
    lessons.present(user)
    for name in METHOD_LESSONS:
        course.open(by_name[name])
        lessons.settle(user)
        course.go(course.last)
        lessons.settle(user)
        wait(100)
        picture = lessons.pictures_alone(user).scaledToHeight(440, Qt.SmoothTransformation)
        picture.save(str(path := folder / f"method-{name}.png"))
        save_small(path, path)
    course.open(by_name["window"])
    lessons.settle(user)
    yield "lesson", user.window


def _features(user: Driver, folder: Path) -> Iterator[Stop]:
    path = folder / "method-front-end.png"
    path.write_bytes(figure_bytes(front_end_steps(), Style(width=190, font=9, dpi=100), ".png"))
    save_small(path, path)
    yield from ()


PARTS = {
    part.__name__.removeprefix("_"): part
    for part in (
        *(_explore, _animation, _vowels, _label, _tokenise, _classify, _export),
        *(_lessons, _features),
    )
}


def draw_pictures(folder: Path, parts: list[str]) -> None:
    """Each part gets a new window, as a reader who begins that tutorial has."""
    for part in parts:
        user = Driver()
        user.workspace.layout.restore_defaults()
        user.workspace.layout.set_theme("light")
        try:
            for name, widget in PARTS[part](user, folder):
                user.settle()
                user.workspace.messages.clear("sound")  # The machine may have no loudspeaker.
                user.window.toast.hide()
                wait(300)
                widget.grab().save(str(path := folder / f"{name}.png"))
                save_small(path, path)
        finally:
            user.window.shut()
            user.window.hide()
