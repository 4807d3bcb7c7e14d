"""Saves copies of a project with one more run, each in a process that is killed on the way."""

import multiprocessing
import random
import shutil
import sys
from pathlib import Path

import psutil

from phonotope.store.project import open_project, save_project
from tests.engine.store.helpers import small_run

CHANGES = {"open", "write", "seek", "flush", "fsync", "close", "__exit__", "replace", "unlink"}


def save(path, fatal_call):
    """Counts the moments before and after each call that can change a file."""
    project, calls = open_project(path), 0
    project.runs.append(small_run("new"))

    def count(frame, event, argument):
        nonlocal calls
        if getattr(argument, "__name__", "") in CHANGES and (calls := calls + 1) == fatal_call:
            psutil.Process().kill()

    sys.setprofile(count)
    save_project(project, path)
    sys.setprofile(None)
    project.close()
    return calls


def main(original, times):
    original, methods = Path(original), multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("fork" if "fork" in methods else "spawn")
    calls = min(save(shutil.copy(original, original.with_stem(name)), None) for name in "ab")
    for number, fatal_call in enumerate(random.Random(0).sample(range(1, calls), times)):
        path = shutil.copy(original, original.with_stem(f"killed-{number}"))
        process = context.Process(target=save, args=(path, fatal_call))
        process.start()
        process.join()
        print(process.exitcode)
