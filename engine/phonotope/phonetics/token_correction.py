"""What a person has said about the measurements of one token, such as one vowel."""

from msgspec import Struct


class TypedValue(Struct, frozen=True):
    """A value that replaces the measured one at one point of a token."""

    name: str
    """The measure, such as "f0" or "f2"."""
    position: float
    """The point's share of the token's length: 0.5 is the midpoint."""
    hertz: float


class TokenCorrection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It belongs to a labelled interval, and stays with it when the label or a boundary changes."""

    ceiling: float | None = None
    """The formant ceiling in Hz with which the token is measured, in place of the usual one."""
    values: tuple[TypedValue, ...] = ()
    rejected: bool = False
    """A rejected token has no measurements, so it is neither trained on nor drawn."""
    note: str = ""
