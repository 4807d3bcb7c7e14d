"""Parameters, declared once as dataclass fields.

Constructors, forms, `--set`, validation and the reference all come from that declaration.
"""

import dataclasses
import json
import math
import numbers
import re
import types
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar, dataclass_transform

import numpy as np

from phonotope.errors import InputError

T = TypeVar("T")
Kind = Literal["int", "float", "bool", "choice", "shape", "text", "array"]
Names = Literal["", "classifier", "front end"]

_KINDS: dict[Any, Kind] = {int: "int", float: "float", bool: "bool", str: "text", tuple: "shape"}
_GENERATORS = np.random.RandomState, np.random.Generator
_BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEAN_WORDS |= {"false": False, "no": False, "off": False, "0": False}


def param(
    default: T,
    help: str,
    *,
    title: str = "",
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    advanced: bool = False,
    max_product: int | None = None,
    length_of: str = "",
    names: Names = "",
    only_if: Mapping[str, tuple[Any, ...]] | None = None,
) -> T:
    """Declare one parameter.

    `title` labels it in a form ("Number of clusters"), and `unit` follows its value ("ms"). The
    bounds are inclusive. Forms fold `advanced` parameters away. `max_product` limits the
    product of a shape's sizes. `length_of` names an array parameter with this many rows.
    `names` says that a text is the name of such a plugin, so that a form lists those installed.
    `only_if` gives the values that other parameters must have for this one to take effect, as in
    `{"mode": ("online",)}`. A form turns it off otherwise.
    """
    details: dict[str, Any] = {
        "help": help,
        "low": low,
        "high": high,
        "advanced": advanced,
        "names": names,
    }
    details |= {"title": title, "unit": unit, "max_product": max_product, "length_of": length_of}
    details["only_if"] = only_if
    return dataclasses.field(default=default, metadata=details)


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Give a class of `param` fields a keyword constructor that only stores them."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@dataclass(frozen=True)
class Param:
    """One declared parameter. Where it is `optional`, None means "choose from the data"."""

    name: str
    kind: Kind
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    advanced: bool = False
    choices: tuple[str, ...] = ()
    optional: bool = False
    takes_array: bool = False
    title: str = ""
    unit: str = ""
    max_product: int | None = None
    length_of: str = ""
    names: Names = ""
    only_if: Mapping[str, tuple[Any, ...]] | None = dataclasses.field(default=None, hash=False)

    @property
    def label(self) -> str:
        """What a form calls it: its title, or else its name written as words."""
        return self.title or self.name.replace("_", " ").capitalize()

    def check(self, value: Any) -> Any:
        """`value` in its declared type, from text, JSON or Python; or an InputError."""
        if isinstance(value, str) and self.optional and value.lower() in ("none", "auto"):
            value = value if value in self.choices else None
        if value is None and self.optional:
            return None
        if self.name == "random_state" and isinstance(value, _GENERATORS):
            return value
        try:
            converted = self._convert(value)
        except (TypeError, ValueError, KeyError, OverflowError):
            if isinstance(value, np.ndarray | list):
                shown = "an array"
            else:
                shown = repr(value)
            raise InputError(f"{self.name} must be {self.allowed()}, not {shown}.") from None
        if self.max_product is not None and (size := math.prod(converted)) > self.max_product:
            raise InputError(
                f"{self.name} {as_typed(converted)} gives {size:,} units, but there can be at "
                f"most {self.max_product:,} units."
            )
        return converted

    def allowed(self) -> str:
        """What the parameter takes, in words."""
        text = {
            "int": "a whole number",
            "float": "a number",
            "bool": "true or false",
            "choice": "one of " + ", ".join(self.choices),
            "shape": "whole numbers with x or commas between them, each",
            "text": "text",
            "array": "an array",
        }[self.kind]
        if self.low is not None and self.high is not None:
            text += f" from {self.low:g} to {self.high:,.12g}"
        elif self.low is not None:
            text += f" of at least {self.low:g}"
        if self.takes_array and self.kind != "array":
            text += ", or an array"
        return text + (", or auto" if self.optional else "")

    def _convert(self, value: Any) -> Any:
        if self.takes_array and isinstance(value, str) and value.startswith("["):
            value = json.loads(value)
        if self.takes_array and not isinstance(value, str) and np.ndim(value) > 0:
            return np.asarray(value)
        match self.kind:
            case "int" | "float":
                return self._number(value)
            case "shape":
                if type(value) is str:
                    sizes = re.split(r"[x×X,\s]+", value.strip("()[], "))
                else:
                    sizes = value
                return tuple(self._number(size) for size in np.atleast_1d(sizes).tolist())
            case "bool":
                return _BOOLEAN_WORDS[str(value).lower()]
            case "choice":
                return {choice.lower(): choice for choice in self.choices}[str(value).lower()]
            case "text" if isinstance(value, str):
                return value
        raise TypeError

    def _number(self, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise TypeError
        number = float(value)
        below = self.low is not None and number < self.low
        above = self.high is not None and number > self.high
        if below or above or not math.isfinite(number):
            raise ValueError
        if self.kind == "float":
            return number
        if not number.is_integer():
            raise ValueError
        return int(number)


@cache
def declared(cls: type) -> tuple[Param, ...]:
    """The parameters of a `@parameters` class, or of a subclass of one."""
    owner = next((base for base in cls.__mro__ if "__dataclass_fields__" in vars(base)), None)
    if owner is None:
        return ()
    hints = typing.get_type_hints(owner)
    return tuple(_describe(field, hints[field.name]) for field in dataclasses.fields(owner))


def _describe(field: dataclasses.Field[Any], hint: Any) -> Param:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    options = typing.get_args(hint) if is_union else (hint,)
    origins = [typing.get_origin(option) or option for option in options]
    choices = [
        typing.get_args(option) for option in options if typing.get_origin(option) is Literal
    ]
    plain = [_KINDS[origin] for origin in origins if origin in _KINDS]
    return Param(
        name=field.name,
        kind="choice" if choices else plain[0] if plain else "array",
        default=field.default,
        choices=sum(choices, ()),
        optional=type(None) in origins,
        takes_array=not (choices or plain) or any(_is_array(option) for option in options),
        **field.metadata,
    )


def _is_array(hint: Any) -> bool:
    return "ndarray" in repr(hint).lower()


def checked(params: Iterable[Param], values: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """`values` in their declared types. `owner` names the method in an error."""
    known = {param.name: param for param in params}
    for name in values:
        if name not in known:
            offer = ", ".join(known) or "none"
            raise InputError(f"{owner} has no parameter {name!r}. Its parameters: {offer}.")
    typed = {name: known[name].check(value) for name, value in values.items()}
    for name, count in typed.items():
        array = typed.get(source := known[name].length_of)
        if isinstance(array, np.ndarray) and array.ndim > 1 and count is not None:
            rows = math.prod(array.shape[:-1])
            if rows != count:
                choices = " or ".join(known[source].choices)
                raise InputError(
                    f"{name} is {count:,}, but the given start ({source}) has {rows:,} "
                    f"prototypes. Set {source} to {choices}, or {name} to {rows:,}."
                )
    return typed


def plain(value: Any) -> Any:
    """`value` with arrays, tuples and NumPy numbers turned into what JSON holds."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def as_typed(value: Any) -> str:
    """A parameter's value as the user would write it."""
    if isinstance(value, tuple | list):
        return "x".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "auto" if value is None else str(value)
