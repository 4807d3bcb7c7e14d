"""The descriptor of a lesson: a claim, the rule behind it, and a picture to step through."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from phonotope.base.descriptors import Plugin
from phonotope.charts.notation import Rule


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a lesson shows. A control's choice is a Setup too, which overrides the lesson's."""

    run: Mapping[str, Any] = field(default_factory=dict)
    """Fields of a RunSpec. Its "params" are merged, and any other field is replaced."""
    model: str = ""
    """A model to show on the run's paths in place of training, such as "example:codec"."""
    last_step: int | None = None
    """Only the snapshots up to this index are shown, as while a falling rate is still large."""
    picture: str = ""
    """The name of a Chart, or the target of a function (LessonInput) -> Scene."""
    beside: str = ""
    """A second picture, named in the same way."""
    beside_width: float = 0.0
    """Its part of the width of both; 0 for two fifths."""
    rule: Rule | None = None
    see: str = ""
    """In place of the lesson's own `see`."""
    options: Mapping[str, str | int] = field(default_factory=dict)
    """The values of the charts' own controls."""
    recording: str = ""
    """For speech: the file stem of the recording in the strip."""

    def updated(self, other: "Setup") -> "Setup":
        run = {**self.run, **other.run}
        if "params" in run:
            run["params"] = {**self.run.get("params", {}), **other.run.get("params", {})}
        return Setup(
            run=run,
            model=other.model or self.model,
            last_step=other.last_step or self.last_step,
            picture=other.picture or self.picture,
            beside=other.beside or self.beside,
            beside_width=other.beside_width or self.beside_width,
            rule=other.rule or self.rule,
            see=other.see or self.see,
            options={**self.options, **other.options},
            recording=other.recording or self.recording,
        )


@dataclass(frozen=True)
class Control:
    """A list, or a slider, with a few named choices. The first is the default unless one is."""

    title: str
    help: str
    choices: Mapping[str, Setup]
    default: str = ""
    slider: bool = False

    @classmethod
    def of_param(
        cls, title: str, help: str, name: str, values: Iterable[Any], default: object = ""
    ) -> Self:
        """Sets a parameter of the method: a slider of numbers, or a list of a mapping's keys."""
        choices = {text: Setup(run={"params": {name: v}}) for text, v in _named(values).items()}
        return cls(title, help, choices, str(default), not isinstance(values, Mapping))

    @classmethod
    def of_option(
        cls, title: str, help: str, name: str, values: Iterable[Any], default: object = ""
    ) -> Self:
        """The same for an option of the charts, which needs no new training."""
        choices = {text: Setup(options={name: value}) for text, value in _named(values).items()}
        return cls(title, help, choices, str(default), not isinstance(values, Mapping))

    @classmethod
    def of_pictures(cls, pictures: Mapping[str, str]) -> Self:
        choices = {text: Setup(picture=picture) for text, picture in pictures.items()}
        return cls("Picture", "What is drawn", choices)


def _named(values: Iterable[Any]) -> Mapping[str, Any]:
    if isinstance(values, Mapping):
        return values
    return {str(value): value for value in values}


@dataclass(frozen=True, kw_only=True)
class Lesson(Plugin):
    """The target is a function (LessonInput) -> str: the numbers of the step that is shown."""

    claim: str = ""
    """The one thing that the lesson shows, in a sentence."""
    see: str = ""
    """The picture's caption, in a sentence or two."""
    try_this: str
    """What to do, and what will happen."""
    setup: Setup
    controls: tuple[Control, ...] = ()
    steps: Control | None = None
    """Step goes through these choices, in place of the steps of the training."""
    chapter: str = "More lessons"
    position: float = 1000
    """Lessons are given in this order. The built-in ones have 10 to 89."""
    first_step: int = -1
    """The index of the snapshot on which it opens; -1 for the finished model."""
    stepwise: bool = True
    """Whether the steps of the training can be shown, and not only its result."""
    draggable: bool = False
    """Dragging a prototype starts the run again from there."""
    metrics: tuple[str, ...] = ("accuracy", "quantization_error")
    """Those of the finished model's scores that are shown, as far as it has them."""
    sounds: Mapping[str, str] = field(default_factory=dict)
    """For each button's title, the target of a function (LessonInput) -> (samples, rate).

    A lesson that has sounds shows no speech strip, and Space plays its first sound."""
    listens: bool = False
    """A Listen button takes the lesson's model to the microphone, in the Live tab."""
    tracks: tuple[str, ...] = ()
    """What `LessonInput.tracks` holds: "step", "prototypes", or names of metrics and arrays."""

    @property
    def all_controls(self) -> tuple[Control, ...]:
        """Its `steps`, if it has any, and then its `controls`."""
        if self.steps is None:
            return self.controls
        return (self.steps, *self.controls)

    def __post_init__(self) -> None:
        for control in self.all_controls:
            if not control.choices or control.default not in ("", *control.choices):
                raise ValueError(f"the control {control.title!r} lacks its default choice")

    def defaults(self) -> dict[str, str]:
        """The first choice of each control, by its title."""
        return {
            control.title: control.default or next(iter(control.choices))
            for control in self.all_controls
        }

    def setup_for(self, values: Mapping[str, str]) -> Setup:
        """With these choices, by the controls' titles. The other controls have their defaults."""
        setup = self.setup
        values = {**self.defaults(), **values}
        for control in self.all_controls:
            setup = setup.updated(control.choices[values[control.title]])
        return setup
