"""Gives the tiers of a corpus the usual names, and adds the views that are computed from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from phonotope.plugin import (
    TIMIT_PHONES,
    UNNAMED,
    FileTier,
    PhoneInventory,
    Tier,
    are_sentences,
    joined_tiers,
    may_be_shared,
    model_name,
    other_aligned_name,
    phone_view,
    turns,
    unique_names,
)
from phonotope_plugins.readers.probe import Probe
from phonotope_plugins.readers.speaker_tiers import (
    USUAL_NAMES,
    are_guessed,
    speakers_of_tiers,
    speakers_on_channel,
)
from phonotope_plugins.readers.tier_versions import Versions


@dataclass
class Labels:
    """What the label files say of one recording. Most fields are those of a `Recording`."""

    tiers: dict[str, Tier] = field(default_factory=dict)
    file_tiers: list[FileTier] = field(default_factory=list)
    tiers_by_speaker: dict[str, dict[str, str]] = field(default_factory=dict)
    speaker_tier: Tier | None = None
    channel_speakers: frozenset[str] = frozenset()
    transcript: str = ""
    speakers_guessed: bool = False
    """Whether only the shape of the tiers' names suggests that they are speakers'."""

    @classmethod
    def of(
        cls, versions: Sequence[Versions], path: Path, audio: Probe, channel: int | None
    ) -> "Labels":
        """From the distinct tiers of the recording at `path`."""
        labels = cls()
        labels._add(versions)
        by_speaker, labels.speaker_tier = speakers_of_tiers(labels.tiers, path)
        if channel is not None:
            labels.channel_speakers = speakers_on_channel(labels.tiers, by_speaker, path, channel)
        labels.tiers_by_speaker = {
            speaker: kinds
            for speaker, kinds in by_speaker.items()
            if speaker in (labels.channel_speakers or by_speaker)
        }
        if labels.tiers_by_speaker:
            if labels.speaker_tier is None:
                labels.speakers_guessed = are_guessed(labels.tiers, labels.tiers_by_speaker)
            labels._join_speakers(audio.seconds)
        labels._give_usual_names()
        if labels.has_aligned_speakers:
            for name in ("words", "phones"):
                # The aligner has emptied it since it found several speakers. Their view needs it.
                if name in labels.tiers and not len(labels.tiers[name]):
                    labels.make_way_for_user(name)
        return labels

    @property
    def has_aligned_speakers(self) -> bool:
        """Whether a model may have made a tier for each speaker, which `with_views` joins."""
        return any(tier.origin == "model" and " - " in name for name, tier in self.tiers.items())

    @property
    def aligned_names(self) -> list[str]:
        """Of the aligner's tiers, which come in pairs, unlike the phones of a transcriber."""
        by_model = (name for name, tier in self.tiers.items() if tier.origin == "model")
        return [name for name in by_model if other_aligned_name(name) in self.tiers]

    def is_user_tier(self, name: str) -> bool:
        return name in self.tiers and self.tiers[name].origin != "model"

    def rename(self, old: str, new: str) -> None:
        def renamed(name: str) -> str:
            return new if name == old else name

        def in_step(tier: Tier) -> Tier:
            if old != tier.parent and old not in tier.sources.values():
                return tier
            sources = {speaker: renamed(name) for speaker, name in tier.sources.items()}
            return replace(tier, parent=renamed(tier.parent), sources=sources)

        is_view = self.tiers[old].derived
        for speaker, kinds in self.tiers_by_speaker.items():
            # A view is named after its kind, and so is the tier of a lone speaker that needs none.
            self.tiers_by_speaker[speaker] = {
                renamed(kind) if is_view or kind == name else kind: renamed(name)
                for kind, name in kinds.items()
            }
        self.tiers = {renamed(name): in_step(tier) for name, tier in self.tiers.items()}
        self.file_tiers = [replace(source, key=renamed(source.key)) for source in self.file_tiers]

    def make_way_for_user(self, name: str) -> None:
        """Rename a model's tier whose name is wanted for the user's labels."""
        if name in self.tiers and not self.is_user_tier(name):
            self.rename(name, unique_names([*self.tiers, model_name(name)])[-1])

    def _add(self, versions: Sequence[Versions]) -> None:
        # The user's tiers come first, so that they keep their names.
        versions = sorted(versions, key=lambda version: version.tier.origin == "model")
        user_names = {version.name for version in versions if version.tier.origin != "model"}
        names = []
        for version in versions:
            is_taken = version.tier.origin == "model" and version.name in user_names
            names.append(model_name(version.name) if is_taken else version.name.strip() or "tier")
        for key, version in zip(unique_names(names), versions, strict=True):
            self.tiers[key] = version.tier
            self.file_tiers += [replace(source, key=key) for source in version.sources]
        in_elan = {
            source.name: source.key
            for source in self.file_tiers
            if source.path.suffix.lower() == ".eaf"
        }
        for key, tier in self.tiers.items():
            if tier.parent:
                self.tiers[key] = replace(tier, parent=in_elan.get(tier.parent, ""))

    def _join_speakers(self, seconds: float) -> None:
        by_speaker = self.tiers_by_speaker
        kinds_of_speakers = [list(kinds) for kinds in by_speaker.values()]
        needing_view = {
            kind
            for kinds in by_speaker.values()
            for kind, name in kinds.items()
            if len(by_speaker) > 1 or name != kind
        }
        for kind in sorted(needing_view & self.tiers.keys()):
            self.make_way_for_user(kind)
            if kind in self.tiers:
                self.rename(kind, unique_names([*self.tiers, kind])[-1])
        # Here only the tiers were to be renamed, and not their kinds.
        for speaker, kinds in zip(by_speaker, kinds_of_speakers, strict=True):
            by_speaker[speaker] = dict(zip(kinds, by_speaker[speaker].values(), strict=True))
        self.speaker_tier = self.speaker_tier or turns(self.tiers, by_speaker, seconds)
        self.tiers = joined_tiers(self.tiers, by_speaker) | self.tiers

    def _give_usual_names(self) -> None:
        """Rename the user's `Phone` or `MAU` to `phones`, and likewise for words."""
        if self.is_user_tier(TIMIT_PHONES):
            self._add_phone_view()
        for usual, others in USUAL_NAMES.items():
            lowered = {name.lower(): name for name in self.tiers if self.is_user_tier(name)}
            name = next((lowered[other] for other in others if other in lowered), None)
            if name and not self.is_user_tier(usual):
                self.make_way_for_user(usual)
                self.rename(name, usual)
        if self.is_user_tier(UNNAMED) and not self.tiers[UNNAMED].derived:
            self._add_phone_view()

    def _add_phone_view(self) -> None:
        if self.is_user_tier("phones"):
            view = None
        else:
            view = phone_view(self.tiers)
        if view is not None:
            self.make_way_for_user("phones")
            self.tiers = {"phones": view} | self.tiers


def name_across_corpus(all_labels: Sequence[Labels], tags: Iterable[str]) -> None:
    """Give the names that depend on the whole corpus.

    The tier of a format without names is called `phones` if it holds phones. A model's tier gives
    up a name that the user's labels have in any recording, unless it is the aligner's.
    """
    unnamed = [
        labels
        for labels in all_labels
        if labels.is_user_tier(UNNAMED) and not labels.is_user_tier("phones")
    ]
    holds_phones = PhoneInventory(
        label for labels in unnamed for label in labels.tiers[UNNAMED].labels
    ).are_phones
    user_names = {
        name for labels in all_labels for name in labels.tiers if labels.is_user_tier(name)
    }
    aligned = {name for labels in all_labels for name in labels.aligned_names}
    user_names -= {name for name in user_names & aligned if may_be_shared(name, all_labels)}
    user_names |= {*tags, *(["phones"] if holds_phones else [])}
    for labels in all_labels:
        for name in sorted(user_names & labels.tiers.keys()):
            labels.make_way_for_user(name)
    if holds_phones:
        for labels in unnamed:
            labels.rename(UNNAMED, "phones")


def default_tier(all_labels: Sequence[Labels]) -> str | None:
    """Phones, else the tier with the most spans. Points, sentences and a model's do not count."""
    counts: Counter[str] = Counter()
    derived: Counter[str] = Counter()
    for labels in all_labels:
        for name, tier in labels.tiers.items():
            if tier.origin != "model" and name != "speaker":
                (derived if tier.derived else counts)[name] += int((tier.ends > tier.starts).sum())
    counts = derived + counts  # In a tie, a tier for all speakers goes before one speaker's.
    if counts["phones"]:
        return "phones"
    for name, _ in counts.most_common():
        tiers = (labels.tiers[name] for labels in all_labels if name in labels.tiers)
        is_transcript = are_sentences(label for tier in tiers for label in tier.labels)
        if not is_transcript and not _is_part_of_transcript(all_labels, name):
            return name
    return None


def _is_part_of_transcript(all_labels: Sequence[Labels], name: str) -> bool:
    """A listener's tier may hold only `yes` and `mhm`, and still be a transcript."""
    views = (tier for labels in all_labels for tier in labels.tiers.values() if tier.speakers)
    joined = (view for view in views if name in view.sources.values())
    return are_sentences(label for view in joined for label in view.labels)
