"""The descriptor of a chart."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from phonotope.base.descriptors import Plugin
from phonotope.errors import InputError

if TYPE_CHECKING:
    from phonotope.charts.scene import Scene


@dataclass(frozen=True, kw_only=True)
class Chart(Plugin):
    """The target is a function (ChartInput) -> Scene. `name` is what `figure --view` takes."""

    tab: Literal["Map", "Codebook", "Scores", "Lessons"] = "Codebook"
    """One for "Lessons" is in no tab, and is shown only where a lesson names it."""
    needs: tuple[str, ...] = ()
    """The chart is offered when its input has all of these.

    Each is the name of an array in the snapshot, or one of "prototypes", "lattice", "data" and
    "classes".
    """
    applies: str | None = None
    """Target of a function (ChartInput) -> bool, for a condition that `needs` cannot state."""
    priority: int = 0
    """A tab opens on the applicable chart with the highest priority."""
    live_priority: int | None = None
    """The same for the Live tab, which offers only the charts that have one."""
    subject: str = ""
    """A word such as "Vowels", after which the Codebook tab is named while it shows the chart."""

    def draw(self, chart_input: object) -> "Scene":
        """Call the target on a ChartInput, and check the scene that it returns."""
        from phonotope.charts.scene_checks import SceneError, check_scene

        try:
            return check_scene(self.load()(chart_input))
        except SceneError as error:
            raise InputError(f"The chart {self.name!r} cannot be drawn: {error}.") from error
