"""Corrects the measurements of the token that is selected in the strip."""

from collections.abc import Callable, Mapping

import numpy as np

from phonotope.data.corpus.editing import with_correction
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.settings import DEFAULT_POOLING
from phonotope.errors import InputError
from phonotope.phonetics.token_correction import TokenCorrection, TypedValue
from phonotope_app.scenes.token_tracks import CEILINGS, MEASURES, TokenAnalyses, analyse_token
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.state import StripState

Place = tuple[int, str]
"""The number of a point in the token, and the name of a measure."""

_MAX_TOKEN_SECONDS = 30.0
_MIN_HERTZ, _MAX_HERTZ = 20.0, 8000.0


def selected_token(workspace: Workspace, strip: StripState) -> tuple[Recording, str, int] | None:
    """The recording, the measured tier, and the index of its interval at the strip's selection."""
    recording = strip.in_dataset(strip.recording)
    if recording is None:
        return None
    names = (workspace.label(), workspace.data.opened.vowel_tier)
    name = next((name for name in names if name in recording.tiers), None)
    if name is None:
        return None
    tier, (start, end) = recording.tiers[name], strip.selection
    middle = (start + end) / 2
    holding = np.flatnonzero((tier.starts <= middle) & (middle < tier.ends))
    if not len(holding):
        return None
    # Where two speakers overlap, it is the interval whose ends are the selection's.
    misfits = np.abs(tier.starts[holding] - start) + np.abs(tier.ends[holding] - end)
    return recording, name, int(holding[misfits.argmin()])


class Corrector:
    """One token and its correction so far. Nothing changes until `apply` or `remove`."""

    def __init__(self, workspace: Workspace, strip: StripState) -> None:
        selected = selected_token(workspace, strip)
        if selected is None:
            raise InputError("Select a labelled interval in the strip, or a point in a chart.")
        self._workspace, self._features = workspace, strip.track_features()
        self.recording, self._tier_name, self._index = selected
        self.token: Tier = self.recording.tiers[self._tier_name].take(np.array([self._index]))
        if self.token.ends[0] - self.token.starts[0] > _MAX_TOKEN_SECONDS:
            raise InputError(f"A token to correct can last at most {_MAX_TOKEN_SECONDS:g} s.")
        self.correction = self.token.corrections.get(0, TokenCorrection())
        shown_run = workspace.shown_run()
        self.pooling = Pooling.parse(
            (shown_run and shown_run.spec.pool) or DEFAULT_POOLING["segment"]
        )
        own = {self.correction.ceiling or CEILINGS[0]}
        self.ceilings: tuple[float | None, ...] = (None, *sorted({*CEILINGS} | own))

    @property
    def title(self) -> str:
        start, end = self.token.starts[0], self.token.ends[0]
        return f"{self.token.labels[0]} in {self.recording.name}, {start:.3f} to {end:.3f} s"

    @property
    def typed(self) -> dict[Place, float]:
        """The values that have been typed for the points at which the token is now measured."""
        points = ((self._point_of(value), value) for value in self.correction.values)
        return {(point, value.name): value.hertz for point, value in points if point is not None}

    def analyse(self, then: Callable[[TokenAnalyses], object]) -> None:
        corpus = self._workspace.data.corpus
        assert corpus is not None
        settings = self._features, corpus.speaker_attributes, self.pooling, self.ceilings
        call = analyse_token, self.recording, self.token, *settings
        self._workspace.viewer.ask("token", None, then, *call, urgent=True)

    def apply(
        self, ceiling: float | None, typed: Mapping[Place, str], rejected: bool, note: str
    ) -> None:
        """Values that were typed for other points than today's are kept."""
        values = [value for value in self.correction.values if self._point_of(value) is None]
        for (point, name), text in typed.items():
            if text.strip():
                position = float(self.pooling.positions[point])
                values.append(TypedValue(name, position, parse_hertz(name, text)))
        correction = TokenCorrection(
            ceiling=ceiling, values=tuple(values), rejected=rejected, note=note.strip()
        )
        self._keep(correction, "rejection of a token" if rejected else "correction of a token")

    def remove(self) -> None:
        self._keep(TokenCorrection(), "removal of a correction")

    def _point_of(self, value: TypedValue) -> int | None:
        return self.pooling.point_at(value.position) if value.name in MEASURES else None

    def _keep(self, correction: TokenCorrection, title: str) -> None:
        data = self._workspace.data
        if correction == self.correction:
            return
        files = data.opened.files
        assert files is not None
        token = self.recording.name, self._tier_name, self._index
        kept = None if correction == TokenCorrection() else correction
        data.annotate(title, with_correction(data.annotations, files, *token, kept))
        if self._workspace.runs.current is not None:
            self._workspace.messages.confirm(
                "A finished run keeps its rows. The next one has this."
            )


def parse_hertz(name: str, text: str) -> float:
    try:
        hertz = float(text.lower().removesuffix("hz"))
    except ValueError:
        hertz = np.nan
    if not _MIN_HERTZ <= hertz <= _MAX_HERTZ:
        raise InputError(
            f"{name.upper()} must be a number from {_MIN_HERTZ:g} to {_MAX_HERTZ:g} Hz, "
            f"not {text.strip()!r}."
        )
    return hertz
