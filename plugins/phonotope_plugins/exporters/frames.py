"""A model's answers as a table or as lines of text."""

from collections.abc import Mapping
from pathlib import Path

from phonotope.plugin import Analysis, Model, answer_blocks, answer_lines, write_blocks


def write_csv(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    write_blocks(path, answer_blocks(model, analyses))


def write_text(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(line + "\n" for line in answer_lines(model, analyses))
