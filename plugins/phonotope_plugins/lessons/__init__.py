"""The lessons, in the order of the lecture.

`chapters` has their texts, rules and controls. The other modules of this package have their numbers
and pictures, and each is imported only when one of them is shown.
"""

from phonotope_plugins.lessons.chapters import (
    applications,
    clustering,
    codebooks,
    components,
    lvq,
    maps,
    summary,
)

PLUGINS = (
    *maps.LESSONS,
    *components.LESSONS,
    *clustering.LESSONS,
    *codebooks.LESSONS,
    *lvq.LESSONS,
    *summary.LESSONS,
    *applications.LESSONS,
)
