"""Ask me: one span at a time, from a queue that the worker refills while the user listens."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from psygnal import Signal

from phonotope.data.corpus.annotations import AnnotationLayer
from phonotope.data.rows.keys import Interval
from phonotope.labelling.estimate import Estimate
from phonotope_app.labelling import labelling_server
from phonotope_app.labelling.labelling import ANSWERS, Labelling, generated_name, relabel
from phonotope_app.labelling.labelling_server import MAX_GUESSES, Answers, Plan

TYPICAL_ANSWERS = 100
"""Until there are so many, typical spans teach more than doubtful ones."""
TRIAL_EVERY = 5
"""One question in so many is a random span, which tests the guesses."""

_SPANS_PER_TYPICAL_ANSWER = 8
"""A small corpus has fewer typical questions."""
_BATCH = 12
_LOW_WATER = 6
_RANDOM_AHEAD = 2


@dataclass(eq=False)
class Question:
    interval: Interval
    is_trial: bool
    guesses: list[str] = field(default_factory=list)
    """Best first. Once shown they keep their order, so that a key never changes its meaning."""
    first_guess: str = ""
    """The model's, from before the span was shown."""
    answered: bool = False


class Asking:
    """The answers are a tier of the dataset, and are undone, saved and recovered with it.

    Whatever changes that tier, such as an edit in the strip, is learned in the same way.
    """

    changed = Signal()

    def __init__(self, labelling: Labelling) -> None:
        self._labelling = labelling
        self._data = labelling.workspace.data
        self.answers = Answers(0, "", {})
        self.label_counts = Counter[str]()
        self.active = False
        self._reset()
        labelling.closed.connect(self._reset)
        labelling.reopened.connect(self._resume)
        labelling.labels_changed.connect(self._follow_labels)

    @property
    def question(self) -> Question | None:
        if self.position < len(self._questions):
            return self._questions[self.position]
        return None

    @property
    def answer_count(self) -> int:
        return self.label_counts.total()

    @property
    def labels(self) -> list[str]:
        """Those that the answers use."""
        return sorted(self.label_counts)

    @property
    def spread_tier(self) -> str:
        tier = self._labelling.tier
        return generated_name(self._data, "spread" if tier == ANSWERS else f"{tier}-spread")

    @property
    def estimate(self) -> Estimate:
        """By the labels as they are now, so an answer that is corrected or undone counts so."""
        trials = self._labelling.kept_spans(self._trials_key)
        pairs = [(self.answer_of((name, start, end)), guess) for name, start, end, guess in trials]
        return Estimate.of([answer == guess for answer, guess in pairs if answer])

    def answer_of(self, interval: Interval) -> str:
        return self._labelling.label_of(interval, self._labelling.tier)

    def start(self) -> None:
        def ready() -> None:
            self.active, self.finished = True, False
            self._ask_plan()
            self._ask_spread()
            self.changed.emit()

        self._labelling.when_ready(ready)

    def answer(self, label: str) -> None:
        question = self.question
        if question is None:
            return
        if label != self.answer_of(question.interval):
            relabel(self._data, "answer", self._labelling.tier, [question.interval], label)
        question.answered = True
        trials = self._labelling.kept_spans(self._trials_key)
        if question.is_trial and all(trial[:3] != question.interval for trial in trials):
            trial = [*question.interval, question.first_guess]
            self._labelling.keep_spans(self._trials_key, [*trials, trial])
        self._go(self.position + 1)

    def skip(self) -> None:
        """Move on. Spans like an unanswered one are asked about less."""
        question = self.question
        if question is None:
            return
        if not self.answer_of(question.interval) and question.interval not in self._skipped:
            self._labelling.keep_spans(self._skipped_key, [*self._skipped, question.interval])
        self._go(self.position + 1)

    def back(self) -> None:
        if self.position:
            self._go(self.position - 1)

    def replay(self) -> None:
        if self.question is not None:
            self._labelling.present(self.question.interval, self._labelling.tier)

    def when_spread(self, then: Callable[[], object]) -> None:
        """Call `then` once the model's tier follows from the latest answers."""
        if self.active and self.spread_version != self.answers.version:
            self._after_spread.append(then)
            self._ask_spread()
        else:
            then()

    @property
    def _trials_key(self) -> str:
        return f"trials {self._labelling.front_end} {self._labelling.tier}"

    @property
    def _skipped_key(self) -> str:
        return f"skipped {self._labelling.tier}"

    @property
    def _skipped(self) -> list[Interval]:
        return self._labelling.kept_spans(self._skipped_key)

    def _resume(self) -> None:
        """Recordings that join the dataset are asked about and labelled like the others."""
        if self._was_active:
            self._data.when_open(lambda: self.start() if self._data.corpus else None)

    def _reset(self) -> None:
        self._was_active = self.active
        self.active = self.finished = False
        self.position = 0
        self.spread_version: int | None = None
        """That of the answers from which the model's tier was last made."""
        self._questions: list[Question] = []
        self._suggested: list[Interval] = []
        self._random: list[Interval] = []
        self._guesses: dict[Interval, list[str]] = {}
        self._after_spread: list[Callable[[], object]] = []
        self.changed.emit()

    def _follow_labels(self) -> None:
        name, old = self._labelling.tier, self.answers
        tiers = {
            k: tier for k, tier in self._labelling.tiers(name).items() if tier.origin != "model"
        }
        if name == old.tier and tiers == old.tiers:  # Tiers compare by identity.
            return
        self.answers = Answers(old.version + 1, name, tiers)
        self.label_counts = Counter(chain.from_iterable(tier.labels for tier in tiers.values()))
        del self.label_counts[""]
        if name != old.tier:
            self._reset()
        if self.active:
            self.finished = False
            self._ask_plan()
            self._ask_spread()
            last = self._questions[self.position - 1] if self.position else None
            if last is not None and last.answered and not self.answer_of(last.interval):
                last.answered = False  # It was undone, so it is asked again.
                self._go(self.position - 1)
        self.changed.emit()

    def _go(self, position: int) -> None:
        self.position = position
        if position == len(self._questions) and (question := self._next_question()):
            self._questions.append(question)
        if len(self._suggested) < _LOW_WATER or not self._random:
            self._ask_plan()
        self._add_fallback_guesses()
        if self._labelling.workspace.layout.tab == "Label":
            self.replay()
        self.changed.emit()

    def _next_question(self) -> Question | None:
        """The next queued span that has no answer yet."""
        trial_due = len(self._questions) % TRIAL_EVERY == TRIAL_EVERY - 1
        skipped = set(self._skipped)
        for spans in (self._random, self._suggested) if trial_due else (self._suggested,):
            while spans:
                span = spans.pop(0)
                if span not in skipped and not self.answer_of(span):
                    known = set(self.labels)
                    guesses = [guess for guess in self._guesses.get(span, ()) if guess in known]
                    is_trial = spans is self._random and bool(guesses)
                    return Question(span, is_trial, guesses, guesses[0] if guesses else "")
        return None

    def _add_fallback_guesses(self) -> None:
        """While there are few labels, offer also those that the worker has yet to learn."""
        question = self.question
        if question is not None:
            offered = dict.fromkeys([*question.guesses, *self.labels])
            if len(offered) <= MAX_GUESSES:
                question.guesses = list(offered)

    def _ask_plan(self) -> None:
        sought = False

        def arguments() -> tuple[Any, ...]:
            nonlocal sought
            first_batch = self._labelling.span_count // _SPANS_PER_TYPICAL_ANSWER
            typical = min(TYPICAL_ANSWERS, first_batch) - self.answer_count - len(self._suggested)
            sought = len(self._suggested) < _LOW_WATER
            # Once the first batch is used up, the suggestions follow what has been learned.
            first = not self._questions and typical >= _LOW_WATER
            counts = (typical, 0) if first else (0, _BATCH)
            random = _RANDOM_AHEAD - len(self._random)
            waiting = [*self._suggested[:_LOW_WATER], *self._random]
            return self.answers, waiting, self._skipped, (*(counts if sought else (0, 0)), random)

        def take(plan: Plan) -> None:
            if not self.active:
                return
            shown = self.question.interval if self.question else None
            new = [span for span in plan.suggested if span != shown]
            self._suggested = list(dict.fromkeys([*self._suggested, *new]))
            self._random += plan.random
            self._guesses = self._guesses | plan.guesses
            if self.question is None:
                self.finished = sought and not plan.suggested
                if self.finished:
                    self.changed.emit()
                else:
                    self._go(self.position)

        self._labelling.request("plan", "Learning", labelling_server.plan, arguments, take)

    def _ask_spread(self) -> None:
        version = 0

        def arguments() -> tuple[Any, ...]:
            nonlocal version
            version = self.answers.version
            return self.answers, self.spread_tier

        def take(layer: AnnotationLayer) -> None:
            if layer.recordings or layer.tier in self._data.annotations.tier_names:
                self._data.show_generated(layer)
            self.spread_version = version
            if version == self.answers.version:
                waiting = self._after_spread
                self._after_spread = []
                for callback in waiting:
                    self._data.when_open(callback)
            self.changed.emit()

        self._labelling.request("spread", "Spreading", labelling_server.spread, arguments, take)
