"""Expands `*.wav` and `~` on Windows, where the shell leaves that to the program."""

import glob
import os
from pathlib import Path

import click


def expand_patterns(command: click.Command, words: list[str]) -> list[str]:
    """The command's arguments, with each wildcard pattern replaced by the files that match it.

    An option's value and the name of an existing file are not expanded.
    """
    options_with_values = {
        name
        for param in command.params
        if isinstance(param, click.Option) and not param.is_flag
        for name in param.opts
    }
    expanded = []
    for previous, word in zip(["", *words], words, strict=False):
        if word.startswith(("~/", "~\\")):
            word = str(Path(word).expanduser())
        if previous in options_with_values or os.path.lexists(word):
            expanded.append(word)
        else:
            # Path.glob takes no absolute pattern.
            expanded += sorted(glob.glob(word, recursive=True)) or [word]  # noqa: PTH207
    return expanded
