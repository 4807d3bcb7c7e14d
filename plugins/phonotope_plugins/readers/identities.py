"""Decides each recording's speaker and class, and keeps the evidence for the speaker.

From the strongest evidence to the weakest: the user's options, a take's own labels, speaker lists
and tiers, the naming schemes of known corpora, and a guess from the layout.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phonotope.plugin import (
    CorpusOptions,
    InputError,
    Problem,
    Tier,
    generic_names,
    is_language,
    labels_file,
    name_within,
    one_spelling,
    read_take_labels,
)
from phonotope_plugins.readers import layout
from phonotope_plugins.readers.schemes import is_background_noise, match_scheme
from phonotope_plugins.readers.spans import tier_of
from phonotope_plugins.readers.speaker_lists import SpeakerLists
from phonotope_plugins.readers.tier_names import Labels
from phonotope_plugins.readers.walk import CorpusFile, Walk

_MIN_UNMATCHED_FRACTION = 0.1
"""Fewer recordings than this outside a known scheme are strays, with no layout to guess."""
_LABEL_FILES = "the label files"
_TIER_NAMES = "the names of the tiers"


@dataclass
class Identity:
    speaker: str = ""
    speaker_tier: Tier | None = None
    source: str = ""
    """Where the speaker's name comes from, in words."""
    guessed: bool = False
    label: str = ""
    """The class of the whole recording."""
    tags: dict[str, str] = field(default_factory=dict)
    """Its other labels."""

    @property
    def names(self) -> set[str]:
        """Of all who speak in the recording."""
        if self.speaker_tier is not None:
            return set(self.speaker_tier.labels) - {""}
        return {self.speaker} - {""}

    def set_speaker(self, speaker: str | Tier, source: str, *, guessed: bool = False) -> None:
        """A tier in which only one person speaks counts as that person's name."""
        if isinstance(speaker, Tier) and len(set(speaker.labels)) == 1:
            speaker = speaker.labels[0]
        if isinstance(speaker, str):
            self.speaker = speaker
            self.speaker_tier = None
        else:
            self.speaker = ""
            self.speaker_tier = speaker
        if speaker:
            self.source, self.guessed = (source, guessed)
        else:
            self.source, self.guessed = ("", False)


class Identities:
    """The `Identity` of each recording that `labels` has an item for."""

    def __init__(
        self,
        walk: Walk,
        labels: Mapping[CorpusFile, Labels],
        lists: SpeakerLists,
        settings: CorpusOptions,
        *,
        has_tiers: bool,
    ) -> None:
        self._walk = walk
        self._settings = settings
        self._has_tiers = has_tiers
        self.of = {entry: Identity() for entry in labels}
        self.class_tag = "class"
        """The name under which the classes are offered: "class" or "language"."""
        self.attributes: dict[str, dict[str, str]] = {}
        self.problems: list[Problem] = []
        self._list_names = {source for _, source in lists.speakers.values()}
        takes = self._from_takes()
        entries = [entry for entry in self.of if entry not in takes]
        speech = [entry for entry in entries if not is_background_noise(entry)]
        self._from_paths(speech)
        if settings.speaker_from == "auto":
            for entry in entries:
                self._from_lists(entry, labels[entry], lists)
            for speaker, values in lists.attributes.items():
                self.attributes.setdefault(speaker, {}).update(values)
        if is_language(walk.root.name):
            for identity in self.of.values():
                identity.tags["language"] = walk.root.name
            if not any(identity.label for identity in self.of.values()):
                self.class_tag = "language"

    def final_names(
        self, recording_names: Mapping[CorpusFile, str]
    ) -> dict[CorpusFile, dict[str, str]]:
        """For each recording, the speakers who are to be called otherwise than in its files.

        One name gets one spelling, and a generic name such as `SPEAKER_00` counts within its file.
        Whether such speakers recur in other files is unknown, so they become guesses.
        """
        spellings = one_spelling(name for identity in self.of.values() for name in identity.names)
        final = {
            entry: {name: spellings[name] for name in self.of[entry].names} for entry in self.of
        }
        for sources, in_labels in (({_LABEL_FILES, _TIER_NAMES}, True), (self._list_names, False)):
            entries = [entry for entry in self.of if self.of[entry].source in sources]
            generic = generic_names(
                [self.of[entry].names for entry in entries], in_labels=in_labels
            )
            for entry in entries:
                identity = self.of[entry]
                for name in identity.names & generic:
                    identity.guessed = not self._settings.speakers_confirmed
                    # The names of a single recording cannot be mistaken for another's.
                    if len(self.of) > 1:
                        final[entry][name] = name_within(recording_names[entry], name)
        attributes = self.attributes
        self.attributes = {}
        for name, values in attributes.items():
            self.attributes.setdefault(spellings.get(name, name), {}).update(values)
        return {
            entry: {old: new for old, new in names.items() if old != new}
            for entry, names in final.items()
        }

    def _from_takes(self) -> set[CorpusFile]:
        takes = set()
        for entry, identity in self.of.items():
            if labels_file(entry.path) not in self._walk.other_files:
                continue
            try:
                take = read_take_labels(entry.path)
            except InputError as error:
                self.problems.append(Problem(labels_file(entry.path), str(error)))
                take = None
            takes.add(entry)
            if take is not None:
                identity.label = take.label
                identity.set_speaker(take.speaker, "the takes")
        if takes and all(is_language(self.of[entry].label) for entry in takes):
            self.class_tag = "language"
        return takes

    def _from_paths(self, entries: Sequence[CorpusFile]) -> None:
        settings = self._settings
        matches = {entry: match for entry in entries if (match := match_scheme(entry))}
        if 2 * len(matches) < len(entries):
            # A few names can fit a scheme by chance, but hardly TIMIT's folders and names.
            matches = {
                entry: x for entry, x in matches.items() if x.corpus in ("TIMIT", "the examples")
            }
        others = [entry for entry in entries if entry not in matches]
        if len(others) >= _MIN_UNMATCHED_FRACTION * len(entries) or not matches:
            self._from_layout(others)
        # Schemes do not name languages, which the folders above the speakers may.
        self._from_layout(list(matches), languages_only=settings.class_from == "auto")
        for entry, match in matches.items():
            identity = self.of[entry]
            identity.set_speaker(match.speaker, f"the naming scheme of {match.corpus}")
            identity.tags |= match.tags
            if settings.class_from == "auto":
                identity.label = identity.label or match.label
            if match.attributes:
                self.attributes[match.speaker] = dict(match.attributes)
        for entry in entries:
            names = layout.Names.of(entry)
            if settings.speaker_from != "auto":
                source = layout.describe(settings.speaker_from)
                self.of[entry].set_speaker(names.at(settings.speaker_from), source)
            if settings.class_from != "auto":
                self.of[entry].label = names.at(settings.class_from)

    def _from_layout(self, entries: Sequence[CorpusFile], *, languages_only: bool = False) -> None:
        if not entries:
            return
        settings = self._settings
        all_names = self._names(entries)
        speaker, label = layout.choose_parts(
            all_names, settings.speaker_from, settings.class_from, has_tiers=self._has_tiers
        )
        if layout.are_languages(all_names, label):
            self.class_tag = "language"
        elif languages_only:
            return
        else:
            self.class_tag = "class"
        speakers = layout.guessed_speakers(all_names, speaker)
        source = layout.describe(speaker)
        parents = {entry.path.parent for entry in entries}
        if self._has_tiers and not any(speakers) and len(parents) == 1:
            # A Festival voice has NAME/wav and NAME/lab.
            parent = parents.pop()
            if parent.name == "wav" and (parent.parent / "lab").is_dir():
                speakers = [parent.parent.name] * len(entries)
                source = "the corpus's folder"
        for entry, names, name in zip(entries, all_names, speakers, strict=True):
            self.of[entry].label = names.at(label)
            self.of[entry].set_speaker(name, source, guessed=not settings.speakers_confirmed)

    def _names(self, entries: Sequence[CorpusFile]) -> list[layout.Names]:
        """Corpora that are opened together are each read from their own folder down."""
        all_names = [layout.Names.of(entry) for entry in entries]
        explicit = {self._settings.speaker_from, self._settings.class_from} - {"auto", "none"}
        outside = (path for path in self._walk.paths if path not in self._walk.project_folders)
        folders = [path for path in outside if path.is_dir()]
        if explicit or len(folders) < 2 or _are_speakers_or_languages(folders):
            return all_names
        depths = {path: len(path.relative_to(self._walk.root).parts) for path in folders}
        relative = [
            layout.Names.of(entry, next((depths[x] for x in entry.path.parents if x in depths), 0))
            for entry in entries
        ]
        if all(len(names.folders) > 1 for names in relative):
            return relative
        return all_names

    def _from_lists(self, entry: CorpusFile, labels: Labels, lists: SpeakerLists) -> None:
        identity = self.of[entry]
        known = bool(identity.speaker) and not identity.guessed
        if entry in lists.speakers:
            speaker, source = lists.speakers[entry]
            turns = lists.turns.get(entry)
            identity.set_speaker(tier_of(entry.path, turns) if turns else speaker, source)
            known = True
        tier = labels.speaker_tier
        if not tier:
            return
        names = set(tier.labels)
        # A lone `SPEAKER_00` says less than the name of the recording's folder does.
        says_less = bool(identity.speaker and generic_names([names], in_labels=True))
        if len(names) == 1 and (known or says_less):
            return
        if labels.speakers_guessed:
            identity.set_speaker(tier, _TIER_NAMES, guessed=not self._settings.speakers_confirmed)
        else:
            identity.set_speaker(tier, _LABEL_FILES)


def _are_speakers_or_languages(folders: Sequence[Path]) -> bool:
    """Whether the folders are a selection of one corpus's speakers or languages."""
    return all(is_language(folder.name) or layout.is_speaker_id(folder.name) for folder in folders)
