"""A model in Phonotope's own format."""

from pathlib import Path

from phonotope.plugin import Model


def write(model: Model, path: Path) -> None:
    with path.open("wb") as file:
        model.write(file)
