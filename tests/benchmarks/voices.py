"""The VoxLingua107 clips of the reference data, divided by video into two halves.

Settings are chosen on DEVELOPMENT alone, and TEST is what the docs report. Nothing that is bundled
was trained on either.
"""

import os
from pathlib import Path

DEVELOPMENT, TEST = 0, 1


def real_voices(half):
    """(language, path) for each clip of every second video of each language."""
    root = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "languages")
    return [
        (language.name, path)
        for first, language in enumerate(sorted(root.iterdir()))
        for index, video in enumerate(sorted(language.iterdir()), first)
        if index % 2 == half
        for path in sorted(video.iterdir())
    ]
