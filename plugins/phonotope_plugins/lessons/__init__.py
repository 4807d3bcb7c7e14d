"""The lessons, in the order of the lecture.

`chapters` has their texts, rules and controls. The other modules of this package have their numbers
and pictures, and each is imported only when one of them is shown.
"""

from phonotope_plugins.lessons.chapters.applications import LESSONS as APPLICATIONS
from phonotope_plugins.lessons.chapters.clustering import LESSONS as CLUSTERING
from phonotope_plugins.lessons.chapters.codebooks import LESSONS as CODEBOOKS
from phonotope_plugins.lessons.chapters.components import LESSONS as COMPONENTS
from phonotope_plugins.lessons.chapters.lvq import LESSONS as LVQ
from phonotope_plugins.lessons.chapters.maps import LESSONS as MAPS
from phonotope_plugins.lessons.chapters.summary import LESSONS as SUMMARY

PLUGINS = (*MAPS, *COMPONENTS, *CLUSTERING, *CODEBOOKS, *LVQ, *SUMMARY, *APPLICATIONS)
