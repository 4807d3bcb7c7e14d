"""Needs Debian or Ubuntu, for `apt-get download`, and the tools that CREDITS.md lists."""

import argparse
import importlib

STEPS = (
    "english",
    "languages",
    "czech_dutch",
    "vowels",
    "tables",
    "words",
    "phone_models",
    "dictionary",
    "aligner",
    "codec",
    "language_projection",
    "language_id",
    "lecture_models",
)
"""Modules of this package with a function `rebuild`. Later ones use the results of earlier ones."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"any of {', '.join(STEPS)}; default: all")
    chosen = parser.parse_args().steps or STEPS
    unknown = set(chosen) - set(STEPS)
    if unknown:
        parser.error(f"there is no step {min(unknown)!r}")
    for step in (step for step in STEPS if step in chosen):
        print(f"Rebuilding {step}", flush=True)
        importlib.import_module(f"{__package__}.{step}").rebuild()


if __name__ == "__main__":
    main()
