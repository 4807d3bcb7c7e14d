"""Two ranked lists of spans to hear and label: doubtful labels, and spans like a chosen one."""

from collections.abc import Sequence

from psygnal import Signal

from phonotope.data.rows.keys import Interval
from phonotope.errors import InputError
from phonotope_app.labelling import labelling_server
from phonotope_app.labelling.labelling import Labelling, relabel
from phonotope_app.labelling.labelling_server import RankedSpan

MAX_DOUBTS_LISTED, SIMILAR_LISTED = 300, 30


class Doubts:
    changed = Signal()
    listed = Signal()

    def __init__(self, labelling: Labelling) -> None:
        self._labelling = labelling
        self.tier = ""
        self.matches: list[RankedSpan] = []
        self.are_aligned = False
        """Whether the matches are the aligner's worst scores."""
        self.doubted = self.checked = 0
        """How many intervals the model doubts, apart from accepted ones, and of how many."""
        labelling.closed.connect(self._clear)

    def find(self, tier: str) -> None:
        labelling = self._labelling

        def take(ranking: tuple[list[RankedSpan], int]) -> None:
            self.tier, self.checked = tier, ranking[1]
            accepted = self.accepted
            matches = [one for one in ranking[0] if (*one.interval, one.label) not in accepted]
            self.matches, self.doubted = matches[:MAX_DOUBTS_LISTED], len(matches)
            self.listed.emit()

        def ask() -> None:
            work = labelling_server.doubtful
            labelling.request(
                "check", "Checking", work, lambda: (tier, labelling.tiers(tier)), take
            )

        corpus = labelling.workspace.data.corpus
        self.are_aligned = bool(
            corpus and tier == self.aligned_tier and tier in corpus.model_labels
        )
        if self.are_aligned:
            take((self._aligned_matches(tier), labelling.kept["aligned_count"]))
        else:
            labelling.when_ready(ask)

    @property
    def aligned_tier(self) -> str:
        """The tier for which the aligner has left its own doubts, if any."""
        return str(self._labelling.kept.get("aligned_tier", ""))

    def keep_aligned(self, tier: str, matches: Sequence[RankedSpan], count: int) -> None:
        """Keep the worst of the `count` utterances and phones that the aligner has scored."""
        lines = [
            (*match.interval, match.score, match.label, match.proposal, match.problem)
            for match in matches
        ]
        self._labelling.keep({"aligned_tier": tier, "aligned_count": count})
        self._labelling.keep_spans("aligned", lines)
        if self.tier == tier:
            self._clear()

    def _aligned_matches(self, tier: str) -> list[RankedSpan]:
        """Without the phones whose boundaries have been moved since."""
        labelling = self._labelling
        present = {
            (name, start, end)
            for name, own in labelling.tiers(tier).items()
            for start, end, _ in own.spans()
        }
        matches = [RankedSpan(line[:3], *line[3:]) for line in labelling.kept_spans("aligned")]
        return [
            match
            for match in matches
            if match.interval in present
            or (match.problem and match.interval[0] in labelling.recordings)
        ]

    @property
    def accepted(self) -> set[tuple[str, float, float, str]]:
        """The intervals, with their labels, that the user has heard and found right."""
        return set(self._labelling.kept_spans(f"accepted {self.tier}"))

    @property
    def forced(self) -> set[tuple[str, str]]:
        """The recording and text of each utterance that did not fit, but that the user kept."""
        return set(self._labelling.kept_spans("forced"))

    def decide(self, match: RankedSpan, label: str) -> None:
        """Give the span a label. If it has that already, it is accepted, and not listed again."""
        labelling = self._labelling
        if match.problem:
            labelling.keep_spans("forced", {*self.forced, (match.interval[0], match.label)})
            self.changed.emit()
            return
        present = labelling.label_of(match.interval, self.tier)
        label = labelling.style(self.tier).label_for(label, present)
        if label != present:
            relabel(labelling.workspace.data, "correct label", self.tier, [match.interval], label)
        accepted = sorted({*self.accepted, (*match.interval, label)})
        labelling.keep_spans(f"accepted {self.tier}", accepted)
        self.changed.emit()

    def _clear(self) -> None:
        self.matches, self.doubted, self.checked = [], 0, 0
        self.listed.emit()


class Similar:
    listed = Signal()

    def __init__(self, labelling: Labelling) -> None:
        self._labelling = labelling
        self.matches: list[RankedSpan] = []
        """The chosen span, and then the most similar first."""
        labelling.closed.connect(self._clear)

    def find(self) -> None:
        """For the span that is selected in the strip."""
        labelling, strip = self._labelling, self._labelling.strip
        recording = strip.in_dataset(strip.recording)
        if recording is None or not strip.has_selection:
            raise InputError("Select a span in the speech strip first.")
        span: Interval = (recording.name, *strip.selection)

        def take(found: list[RankedSpan]) -> None:
            self.matches = [RankedSpan(span, 1.0), *found]
            self.listed.emit()

        def ask() -> None:
            work = labelling_server.similar
            labelling.request("similar", "Searching", work, lambda: (span, SIMILAR_LISTED), take)

        labelling.when_ready(ask)

    def play(self, lines: Sequence[int]) -> None:
        labelling = self._labelling
        excerpts = [labelling.excerpt(self.matches[line].interval) for line in lines]
        labelling.workspace.output.play_examples(excerpts)

    def label(self, lines: Sequence[int], label: str) -> None:
        labelling, spans = self._labelling, [self.matches[line].interval for line in lines]
        data = labelling.workspace.data
        relabel(data, "label similar spans", labelling.tier, spans, label, labelling.hop / 2)

    def _clear(self) -> None:
        self.matches = []
        self.listed.emit()
