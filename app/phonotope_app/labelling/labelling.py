"""What the ways of labelling by ear share: the worker, the front end, and the edits to a tier."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from psygnal import Signal

from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.columns import column_names
from phonotope.data.rows.dataset import BROAD_CLASS
from phonotope.data.rows.excerpts import Excerpt
from phonotope.data.rows.keys import Interval
from phonotope.data.rows.segments import BY_EAR
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker
from phonotope.labelling.relabelling import label_of, relabelled
from phonotope_app.labelling import labelling_server
from phonotope_app.labelling.labelling_server import LabellingData
from phonotope_app.scenes.label_style import LabelStyle, labels_in
from phonotope_app.state.data import Data
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.state import StripState
from phonotope_app.strip.tiers import Tiers

ANSWERS = BY_EAR
"""The tier that takes the user's labels, unless another is chosen."""
FRONT_ENDS = {"whisper-base": "Whisper base (best)", "mfcc": "MFCC (no download)"}

_PLAYED_CONTEXT_SECONDS = 0.3
_SHOWN_CONTEXT_SECONDS = 0.7
_FADE_ALLOWANCE_SECONDS = 0.015
_MIN_PLAYED_SECONDS = 0.09


def relabel(
    data: Data, title: str, tier: str, intervals: Sequence[Interval], label: str, snap: float = 0.0
) -> None:
    """Label spans of the current dataset, as one change that can be undone."""
    corpus, files = data.corpus, data.opened.files
    if corpus is None or files is None:
        return
    others = {*column_names(corpus), "speaker", BROAD_CLASS} - set(tier_names(corpus))
    if not tier or tier in others:
        raise InputError(f"A tier needs a name of its own, and {tier!r} is empty or in use.")
    label = LabelStyle(labels_in(corpus, tier)).label_for(label)
    data.annotate(title, relabelled(data.annotations, files, tier, intervals, label, snap))


def tier_names(corpus: Corpus | None) -> list[str]:
    recordings = corpus.recordings if corpus else ()
    return list(dict.fromkeys(name for recording in recordings for name in recording.tiers))


def generated_name(data: Data, wanted: str) -> str:
    """A name for a model's tier that hides none of the user's tiers or columns."""
    assert data.corpus is not None
    taken = set(column_names(data.corpus)) - data.corpus.model_labels
    # Once it has been exported and checked, a generated tier is the user's.
    as_read = data.opened.files or data.corpus
    taken -= data.annotations.generated_names - (set(as_read.label_choices) - as_read.model_labels)
    name, count = wanted, 1
    while name in taken:
        count += 1
        name = f"{wanted}-{count}"
    return name


def _sound_key(recording: Recording) -> str:
    return f"{recording.fingerprint} {recording.channel}"


class Labelling:
    """The worker holds the dataset's frames. Of the requests on a topic, the latest counts."""

    changed = Signal()
    """A job began or ended, or another tier or front end was chosen."""
    closed = Signal()
    """The recordings or the front end have changed, so all results are out of date."""
    reopened = Signal()
    """After `closed`, if it is the same dataset that has other recordings or options."""
    labels_changed = Signal()

    def __init__(self, workspace: Workspace, strip: StripState, tiers: Tiers) -> None:
        self.workspace = workspace
        self.strip = strip
        self._tiers = tiers
        self.worker = Worker(wake=workspace.wake)
        self.front_end = next(iter(FRONT_ENDS))
        self.tier = ANSWERS
        self.recordings: dict[str, Recording] = {}
        """Those of the current dataset, by name, with the latest labels."""
        self.source: LabellingData | None = None
        """What the worker has been asked to prepare."""
        self.span_count, self.hop = 0, 0.0
        """Both are 0 until the worker is ready."""
        self._waiting: dict[str, Callable[[], Job]] = {}
        self._dataset: str | None = None
        self._corpus: Corpus | None = None
        self._styles: dict[str, LabelStyle] = {}
        workspace.data.changed.connect(self._follow_data)
        workspace.data.annotations_changed.connect(self._follow_data)
        workspace.data.generated.connect(workspace.document.edited)
        workspace.polled.connect(self._poll)
        workspace.ticked.connect(self._tick)

    @property
    def idle(self) -> bool:
        return self.worker.job is None and not self._waiting

    @property
    def preparing(self) -> bool:
        job = self.worker.job
        return not self.span_count and (job is not None or bool(self._waiting))

    @property
    def kept(self) -> dict[str, Any]:
        """What the project remembers of labelling the current dataset, as JSON values."""
        return dict(self.workspace.project.view.get("labelling", {}).get(self._dataset, {}))

    def keep(self, values: dict[str, Any]) -> None:
        # Replaced and not changed, since another thread may be writing the project.
        view = self.workspace.project.view
        view["labelling"] = view.get("labelling", {}) | {self._dataset: self.kept | values}
        self.workspace.document.edited()

    def kept_spans(self, key: str) -> list[tuple[Any, ...]]:
        """Kept lists that begin with an interval, under their recordings' present names.

        A further folder renames the recordings, so each is known by its sound.
        """
        kept, names = self.kept, {}
        moved = {
            name: sound
            for name, sound in kept.get("sounds", {}).items()
            if name not in self.recordings or _sound_key(self.recordings[name]) != sound
        }
        if moved:
            by_sound = {_sound_key(recording): name for name, recording in self.recordings.items()}
            names = {name: by_sound.get(sound, name) for name, sound in moved.items()}
        return [(names.get(name, name), *rest) for name, *rest in kept.get(key, ())]

    def keep_spans(self, key: str, spans: Iterable[Sequence[Any]]) -> None:
        lists = [list(span) for span in spans]
        present = self.recordings.keys() & {suggestions[0] for suggestions in lists}
        sounds = {name: _sound_key(self.recordings[name]) for name in present}
        self.keep({key: lists, "sounds": self.kept.get("sounds", {}) | sounds})

    def style(self, tier: str) -> LabelStyle:
        if tier not in self._styles:
            self._styles[tier] = LabelStyle(labels_in(self._corpus, tier))
        return self._styles[tier]

    def choose_front_end(self, name: str) -> None:
        if name != self.front_end:
            self.front_end = name
            self.workspace.messages.clear("weights")
            self.keep({"front_end": name})
            self.close()

    def choose_tier(self, name: str) -> None:
        if name != self.tier:
            self.tier = name
            self.keep({"tier": name})
            self.changed.emit()
            self.labels_changed.emit()

    def when_ready(self, then: Callable[[], object]) -> None:
        """Call `then` once any download is agreed to, and the worker has the dataset's frames."""
        if self.span_count:
            then()
            return
        wanted = self._wanted_source()

        def ready(estimate: tuple[int, float]) -> None:
            self.span_count, self.hop = estimate
            then()

        def prepare() -> None:
            if wanted == self._wanted_source():
                self.source = wanted
                self.request("prepare", "Preparing", labelling_server.prepare, tuple, ready)

        def without_download() -> None:
            self.choose_front_end("mfcc")
            self.when_ready(then)

        features = Features(self.front_end)
        messages = self.workspace.messages
        self.workspace.with_weights(features, prepare)
        if features.missing_weights():
            offer = messages.shown["weights"]
            actions = {**offer.actions, "Use MFCC": without_download}
            messages.put("weights", replace(offer, actions=actions))

    def request(
        self,
        topic: str,
        title: str,
        work: Callable[..., Any],
        arguments: Callable[[], tuple[Any, ...]],
        then: Callable[[Any], object],
    ) -> None:
        """`then` gets `work(control, source, *arguments())`.

        `arguments` is called when the job begins, so that it has the latest labels. Topics are
        served in the order in which they began to wait.
        """

        def make() -> Job:
            job = Job(title, work, self.source, *arguments())

            def ended() -> None:
                self.workspace.messages.job_failed("labelling", job)
                if job.state == "done":
                    then(job.result)
                self.changed.emit()

            job.on_end = ended
            return job

        self._waiting[topic] = make
        self.workspace.wake()

    def close(self) -> None:
        """End the worker, which frees its memory. The labels are in the project."""
        self.worker.close()
        self.source = None
        self._waiting = {}
        self.span_count = 0
        self.hop = 0.0
        self.closed.emit()
        self.changed.emit()

    def tiers(self, name: str) -> dict[str, Tier]:
        """That tier of each recording which has it."""
        return {
            key: recording.tiers[name]
            for key, recording in self.recordings.items()
            if name in recording.tiers
        }

    def label_of(self, interval: Interval, tier: str) -> str:
        recording = self.recordings.get(interval[0])
        if recording:
            return label_of(recording.tiers.get(tier), *interval[1:])
        return ""

    def excerpt(self, interval: Interval, margin: float | None = None) -> Excerpt:
        """With `margin` seconds on each side; by default, just enough for more than a click."""
        name, start, end = interval
        if margin is None:
            margin = max(_FADE_ALLOWANCE_SECONDS, (_MIN_PLAYED_SECONDS - (end - start)) / 2)
        return Excerpt(self.recordings[name], start, end).widened(margin)

    def present(self, interval: Interval, tier: str) -> None:
        """Show a span in the strip, and play it in its context and then alone."""
        output = self.workspace.output
        shown = self.excerpt(interval, _SHOWN_CONTEXT_SECONDS)
        output.play_examples(
            [self.excerpt(interval, _PLAYED_CONTEXT_SECONDS), self.excerpt(interval)]
        )
        output.reveal(self.excerpt(interval, 0))
        self.strip.show_span(shown.start, shown.end)
        self._tiers.activate_named(tier)

    def _wanted_source(self) -> LabellingData:
        data = self.workspace.data
        return LabellingData(data.paths, data.options, data.revision, self.front_end)

    def _follow_data(self) -> None:
        data = self.workspace.data
        dataset = data.current.id if data.current else None
        other = dataset != self._dataset or self.source not in (None, self._wanted_source())
        if data.corpus is self._corpus and not other:
            return
        self._corpus, self._styles, same_dataset = data.corpus, {}, dataset == self._dataset
        if data.corpus:
            self.recordings = {e.name: e for e in data.corpus.recordings}
        else:
            self.recordings = {}
        if other:
            self._dataset = dataset
            self.tier = self.kept.get("tier", ANSWERS)
            self.front_end = self.kept.get("front_end", self.front_end)
            self.close()
        self.labels_changed.emit()
        if other and same_dataset:
            self.reopened.emit()

    def _tick(self) -> None:
        self.worker.poll()

    def _poll(self) -> None:
        self.worker.poll(ask=False)
        if self.worker.job is None and self._waiting:
            self.worker.begin(self._waiting.pop(next(iter(self._waiting)))())
            self.changed.emit()
