"""One map, or several copies of it side by side, as a scene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    INK,
    NONE,
    PAPER,
    Cells,
    ChartInput,
    Colours,
    Filter,
    Floats,
    Ints,
    Layer,
    Lines,
    Neighbourhood,
    Scene,
    Targets,
    Texts,
    UnitClusters,
    Winners,
    around,
    palette,
)
from phonotope_plugins.charts import relief
from phonotope_plugins.charts.layout import layout_of

MAX_PANELS = 16
_MAX_LABELLED = 10_000


class MapPage:
    """A panel for each title, or else one without. Per-cell arrays run panel by panel."""

    def __init__(self, chart: ChartInput, titles: Sequence[str] = ()) -> None:
        assert chart.snapshot.lattice is not None
        self.chart = chart
        self.layout = layout_of(chart.snapshot.lattice)
        self._titles = titles
        self.filters: list[Filter] = []
        self.groups: list[Winners] = []
        """The rows of each panel, on a page that was made by `split`."""
        self._note = ""
        self._outline = self.layout.centres[:, None] + self.layout.corners
        self.bounds = around(self._outline, 0)
        """Of the first panel."""
        left, bottom, right, top = around(self._outline, 0.03)
        count = max(1, len(titles))
        self._width = right - left
        height = 1.2 * (top - bottom)
        # The number of columns that gives the largest panels in a slightly wide picture.
        across = min(
            range(1, count + 1), key=lambda n: max(n * self._width, 1.3 * -(-count // n) * height)
        )
        cells = np.column_stack(np.divmod(np.arange(count), across)[::-1])
        self.shifts: Floats = cells * (self._width, -height)
        self._title_points = self.shifts + ((left + right) / 2, top)
        self._headroom = 0.13 * height
        self.centres: Floats = (self.shifts[:, None] + self.layout.centres).reshape(-1, 2)

    @classmethod
    def split(cls, chart: ChartInput) -> "MapPage":
        """Offers to split the rows by any column, with a panel for each value."""
        help = "Draw one map for each value of this column"
        name = chart.choose_column("Split by", help)
        winners = chart.winners
        assert winners is not None
        if name is None or not chart.run.values(name):
            page = cls(chart)
            page.groups = [winners]
            return page
        column = chart.run.column(name)
        codes = column.codes[winners.rows]
        counts = np.bincount(codes + 1, minlength=len(column.names) + 1)[1:]
        present = max(1, int(np.count_nonzero(counts)))
        shown = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_PANELS, present)])
        page = cls(chart, [column.names[code] for code in shown])
        page.filters = [(name, column.names[code]) for code in shown]
        page.groups = [winners.take(codes == code) for code in shown]
        page._note = f" One map for each {name}."
        if present > MAX_PANELS:
            page._note = f" One map for each {name}: the {MAX_PANELS} commonest of {present:,}."
        return page

    @property
    def hits(self) -> Floats:
        """(panels, units): the rows of each group that each unit wins."""
        size = self.layout.lattice.size
        return np.array([np.bincount(group.units, minlength=size) for group in self.groups])

    def cells(self, colours: Colours) -> Cells:
        return Cells(self.centres, self.layout.corners, colours)

    def borders(self, labels: Ints) -> Lines:
        """Thin lines between neighbouring cells with different `labels`."""
        panels = zip(labels.reshape(len(self.shifts), -1), self.shifts, strict=True)
        lines = [self.layout.borders(own) + shift for own, shift in panels]
        return Lines(np.concatenate(lines), PAPER, 1.2)

    def labels(
        self, backgrounds: Colours, classes: Sequence[str] | None = None, *, by_region: bool = False
    ) -> list[Layer]:
        """Offers to write each unit's class or number. `classes` replaces the run's own.

        With `by_region`, neighbouring units of one class share a single, larger label.
        """
        chart, size = self.chart, self.layout.lattice.size
        if len(self.centres) > _MAX_LABELLED:
            return []
        if classes or chart.run.classes:
            options = ["classes", "numbers", NONE]
        else:
            options = [NONE, "numbers"]
        help = "What is written in each cell. Zoom in to see those that lack room."
        # On small multiples, labels would hide the colours that are being compared.
        default = 0
        if len(self.shifts) > 1 and not classes:
            default = options.index(NONE)
        chosen = options[chart.choose("Labels", options, default, help=help, advanced=True)]
        if chosen == NONE:
            return []
        if chosen == "numbers":
            texts: Sequence[str] = [str(unit) for unit in range(size)] * len(self.shifts)
        else:
            class_texts = chart.class_style.texts
            texts = classes or [class_texts[label] for label in chart.labels.tolist()] * len(
                self.shifts
            )
        if by_region and chosen == "classes":
            units = relief.units_to_label(self.layout.lattice, self.centres, texts)
            names = [texts[unit] for unit in units.tolist()]
            return [
                Texts(
                    self.centres[units],
                    names,
                    room=4,
                    backgrounds=backgrounds[units],
                    size=1.3,
                    overflow=True,
                )
            ]
        overflow = len(self.shifts) == 1 and max(map(len, texts)) > 4
        written = Texts(self.centres, texts, room=0.92, backgrounds=backgrounds, overflow=overflow)
        return [written if overflow else replace(written, room=0.84, grows_to=0.36)]

    def scene(self, layers: list[Layer], caption: str) -> Scene:
        """Adds what all maps share: titles, cluster borders, the selection and its targets."""
        chart = self.chart
        layout = self.layout
        size = self.layout.lattice.size
        clusters = chart.snapshot.part(UnitClusters)
        if clusters is not None:
            borders = layout.borders(clusters.unit_clusters) + self.shifts[:, None, None]
            layers.append(Lines(borders.reshape(-1, 2, 2), "#1a1a1a", 2))
            caption += " Black lines divide the clusters of units."
        closed = np.vstack([layout.corners, layout.corners[:1]])
        neighbourhood = chart.snapshot.part(Neighbourhood)
        if neighbourhood is not None and neighbourhood.winner is not None:
            winner = self.centres[neighbourhood.winner :: size, None] + closed
            layers += [Lines(winner, PAPER, 5), Lines(winner, INK, 2.5)]
        chosen = set(chart.view_state.selection.filters) & set(self.filters)
        panels = [at for at, row_filter in enumerate(self.filters) if row_filter in chosen]
        marked = self.centres.reshape(-1, size, 2)[panels or slice(None)][:, chart.selected]
        marks = marked.reshape(-1, 1, 2) + closed
        layers += [Lines(marks, PAPER, 4.5), Lines(marks, palette.MARK, 2.5)]
        corners = np.reshape(self.bounds, (2, 2)) + self.shifts[:, None]
        if self._titles:
            layers.append(
                Texts(self._title_points, self._titles, room=self._width, overflow=True, lift=0.6)
            )
            corners[:, 1, 1] = self._title_points[:, 1] + self._headroom
        if layout.lattice.toroid:
            caption += " Opposite edges meet."
        if len(layout.lattice.shape) == 3:
            caption += " The cube's slices lie side by side."
        tips = chart.tips() * len(self.shifts)
        if self.filters:
            tips = [tip for hits in self.hits for tip in chart.tips(hits.astype(int))]
        units = np.tile(np.arange(size), len(self.shifts))
        return Scene(
            layers=layers,
            bounds=around(corners, 0.002),
            equal=True,
            caption=caption + self._note,
            targets=Targets(
                "units", self.centres, layout.corners, tips, ids=units, panels=self.filters
            ),
        )
