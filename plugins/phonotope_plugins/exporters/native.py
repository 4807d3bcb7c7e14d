"""A model in Phonotope's own format."""

from pathlib import Path

from phonotope.model.model import Model
from phonotope.model.modelfile import write_model


def write(model: Model, path: Path) -> None:
    with path.open("wb") as file:
        write_model(model, file)
