"""The lessons, in the order of the lecture.

`chapters` has their texts and controls. The module of the same name in this package has their
formulas and pictures, and is imported only when one of them is shown.
"""

from phonotope_plugins.lessons.chapters import (
    applications,
    clustering,
    codebooks,
    components,
    lvq,
    maps,
)

PLUGINS = (
    *maps.LESSONS,
    *components.LESSONS,
    *clustering.LESSONS,
    *codebooks.LESSONS,
    *lvq.LESSONS,
    *applications.LESSONS,
)
