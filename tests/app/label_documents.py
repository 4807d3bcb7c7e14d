"""Random TextGrids and ELAN files with all that real ones have, and readers that are not ours.

A document's tiers are lists of (start, end, label) in seconds, by the name that Phonotope shows.
"""

import unicodedata
from itertools import count, pairwise
from xml.sax.saxutils import escape

import parselmouth
import pympi
from parselmouth.praat import call

from tests.plugins.readers.samples import as_praat_reads

SECONDS = 8.0
_SPELLINGS = ["a", "ʃ", "\\sw", "e\u0301", "o ", 'say ""hi""', "two\nlines", "<&>", "r\\", "=1+"]
_TEXTGRID_FORMS = ["text", "short text", "binary", "chronological text", "windows", "windows"]


def as_shown(label):
    return unicodedata.normalize("NFC", label.replace("\\sw", "ə").strip())


def _cuts(rng, start, end, parts):
    """Whole milliseconds that divide a stretch into parts of about the same length."""
    step = (end - start) // parts
    inner = [start + step * part + rng.randint(-step // 4, step // 4) for part in range(1, parts)]
    return [start, *inner, end]


class RandomTextGrid:
    """Two speakers, a repeated name, points, and boundaries between blank intervals."""

    suffix = ".TextGrid"
    parents = symbolic = ()

    def __init__(self, rng, path):
        numbers = count()

        def spelled():
            return f"{rng.choice(_SPELLINGS)}{next(numbers)}" + rng.choice(["", "", " "])

        def intervals(parts, speaks=lambda index: True):
            edges = [time / 1000 + 1e-7 for time in _cuts(rng, 0, 8000, parts)[1:-1]]
            return [
                (start, end, spelled() if speaks(index) and rng.random() > 0.25 else "")
                for index, (start, end) in enumerate(pairwise([0.0, *edges, SECONDS]))
            ]

        self.tiers = {
            "Ann - phones": intervals(12, lambda index: index < 6),
            "Bob - phones": intervals(12, lambda index: index > 4),
            "notes": intervals(3),
            "tones": [(time, time, rng.choice(["", spelled()])) for time in (1.25, 3.5, 6.125)],
            "notes_2": intervals(4),
        }
        self._names = [name.removesuffix("_2") for name in self.tiers]
        path.write_bytes(self._short_form().replace("\n", "\r\n").encode("utf-8-sig"))
        form = rng.choice(_TEXTGRID_FORMS)
        if form != "windows":
            call(parselmouth.read(str(path)), f"Save as {form} file", str(path))
        self.tiers = self.read(path)

    def read(self, path):
        names, tiers = zip(*as_praat_reads(path), strict=True)
        assert list(names) == self._names
        spans = [[(item[0], item[-2], item[-1]) for item in tier] for tier in tiers]
        return dict(zip(self.tiers, spans, strict=True))

    def _short_form(self):
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "0", "8.000"]
        lines += ["<exists>", f"{len(self.tiers)} ! tiers"]
        for name, spans in zip(self._names, self.tiers.values(), strict=True):
            kind = "TextTier" if name == "tones" else "IntervalTier"
            lines += [f'"{kind}"', f'"{name}"', "0", "8.000", str(len(spans))]
            for start, end, text in spans:
                lines += [*map(repr, dict.fromkeys([start, end])), f'"{text}"']
        return "\n".join(lines) + "\n"


class RandomElanFile:
    """Two speakers, each with all four kinds of dependent tier, and a controlled vocabulary."""

    suffix = ".eaf"
    VOCABULARY = ("H", "L")
    _KINDS = (
        ("text", "utterance", None),
        ("words", "Time_Subdivision", "text"),
        ("morphemes", "Symbolic_Subdivision", "words"),
        ("translation", "Symbolic_Association", "text"),
        ("tone", "Included_In", "text"),
    )

    def __init__(self, rng, path):
        self._rng, self._numbers, self._slots = rng, count(1), []
        self._annotations, self.parents = {}, {}
        for speaker, (first, last) in {"Ann": (200, 4200), "Bob": (3900, 7800)}.items():
            for kind, _, parent in self._KINDS:
                self._annotations[f"{kind}@{speaker}"] = []
                self.parents[f"{kind}@{speaker}"] = parent and f"{parent}@{speaker}"
            for start, end in pairwise(_cuts(rng, first, last, 3)):
                self._add_utterance(speaker, start, end - rng.choice([0, 0, 300]))
        self.symbolic = [name for name in self.parents if name.startswith(("morph", "trans"))]
        path.write_bytes(self._xml().replace("\n", rng.choice(["\n", "\r\n"])).encode())
        self._setting = self._all_but_annotations(pympi.Elan.Eaf(str(path)))
        self.tiers = self.read(path)

    def read(self, path):
        """Also checks that the file keeps ELAN's rules, and has all else as it was."""
        eaf = pympi.Elan.Eaf(str(path))
        assert self._all_but_annotations(eaf) == self._setting
        known = [time for time in eaf.timeslots.values() if time is not None]
        assert known == sorted(known)
        assert int(dict(eaf.properties)["lastUsedAnnotationId"]) >= max(
            int(key[1:]) for key in eaf.annotations
        )
        times, tiers = {}, {}
        for name, (aligned, referring, attributes, _) in eaf.tiers.items():
            parent = eaf.tiers.get(attributes.get("PARENT_REF"))
            if name.startswith("words"):
                self._check_subdivision(eaf, aligned, parent[0])
            labels = {key: value for key, (_, _, value, _) in aligned.items()}
            for key, (first, last, _, _) in aligned.items():
                times[key] = eaf.timeslots[first], eaf.timeslots[last]
                around = [times[other] for other in parent[0]] if parent else [times[key]]
                assert any(a <= times[key][0] < times[key][1] <= b for a, b in around)
            for owner in {reference for reference, *_ in referring.values()}:
                assert owner in parent[0]
                after = {prev: key for key, (to, _, prev, _) in referring.items() if to == owner}
                assert len(after) == sum(to == owner for to, *_ in referring.values())
                (start, end), key = times[owner], None
                for part in range(len(after)):
                    key, step = after[key], (end - start) / len(after)
                    times[key] = start + part * step, start + (part + 1) * step
                    labels[key] = referring[key][1]
            spans = ((times[key][0] / 1000, times[key][1] / 1000, labels[key]) for key in labels)
            tiers[name] = sorted(spans)
        return tiers

    @staticmethod
    def _check_subdivision(eaf, parts, parents):
        """The parts form a chain of shared slots from each parent's start to its end."""
        following = {first: last for first, last, _, _ in parts.values()}
        for first, last, _, _ in parents.values():
            chain = [first]
            while chain[-1] != last and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            assert chain[-1] == last or len(chain) == 1
            # As in ELAN, slots without a time share the time between those that have one.
            timed = [index for index, slot in enumerate(chain) if eaf.timeslots[slot] is not None]
            for left, right in pairwise(timed):
                start, end = eaf.timeslots[chain[left]], eaf.timeslots[chain[right]]
                for index in range(left + 1, right):
                    fraction = (index - left) / (right - left)
                    eaf.timeslots[chain[index]] = start + (end - start) * fraction
        assert not following

    @staticmethod
    def _all_but_annotations(eaf):
        tiers = [(name, tier[2]) for name, tier in eaf.tiers.items()]
        parts = eaf.linguistic_types, eaf.controlled_vocabularies, eaf.languages, eaf.constraints
        return (
            eaf.adocument,
            [medium["MEDIA_URL"] for medium in eaf.media_descriptors],
            tiers,
            parts,
        )

    def _label(self, blank=0.15):
        spelling = self._rng.choice(["a", "ʃ", "e\u0301", " o", "<&>", '"q"'])
        return "" if self._rng.random() < blank else f"{spelling}{next(self._numbers)}"

    def _slot(self, time, *, aligned=True):
        self._slots.append((time, f"ts{len(self._slots) + 1}", aligned))
        return self._slots[-1][1]

    def _add(self, tier, label, attributes):
        key = f"a{next(self._numbers)}"
        tag = "REF_ANNOTATION" if "ANNOTATION_REF" in attributes else "ALIGNABLE_ANNOTATION"
        self._annotations[tier].append(
            f'  <ANNOTATION>\n   <{tag} ANNOTATION_ID="{key}"  {attributes}>\n'
            f"    <ANNOTATION_VALUE>{escape(label)}</ANNOTATION_VALUE>\n"
            f"   </{tag}>\n  </ANNOTATION>"
        )
        return key

    def _add_utterance(self, speaker, start, end):
        def between(first, last):
            return f"TIME_SLOT_REF1='{first}' TIME_SLOT_REF2=\"{last}\""

        rng, aligned = self._rng, self._rng.random() < 0.7
        edges = _cuts(rng, start, end, rng.randint(1, 3))
        slots = [self._slot(time, aligned=aligned or time in (start, end)) for time in edges]
        utterance = self._add(f"text@{speaker}", self._label(), between(slots[0], slots[-1]))
        for pair in pairwise(slots if rng.random() < 0.85 else []):
            word, previous = self._add(f"words@{speaker}", self._label(), between(*pair)), ""
            for _ in range(rng.randint(0, 2)):
                reference = f'ANNOTATION_REF="{word}"{previous}'
                key = self._add(f"morphemes@{speaker}", self._label(), reference)
                previous = f' PREVIOUS_ANNOTATION="{key}"'
        if rng.random() < 0.7:
            self._add(f"translation@{speaker}", self._label(), f'ANNOTATION_REF="{utterance}"')
        tone = rng.choice(["", *self.VOCABULARY])
        times = between(self._slot(start + 100), self._slot(start + 400))
        self._add(f"tone@{speaker}", tone, times + (f' CVE_REF="cv{tone}"' if tone else ""))

    def _xml(self):
        lines = [
            '<?xml version="1.0" encoding="UTF-8"?>\n<!-- Session 3 -->',
            '<ANNOTATION_DOCUMENT DATE="2024-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"',
            ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"',
            ' xsi:noNamespaceSchemaLocation="EAFv3.0.xsd">',
            ' <HEADER TIME_UNITS="milliseconds">',
            '  <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/field/a.wav" MIME_TYPE="audio/x-wav"'
            ' RELATIVE_MEDIA_URL="./a.wav"/>',
            f'  <PROPERTY NAME="lastUsedAnnotationId">{next(self._numbers)}</PROPERTY>',
            " </HEADER>\n <TIME_ORDER>",
        ]
        for time, key, aligned in sorted(self._slots):
            value = f' TIME_VALUE="{time}"' if aligned else ""
            lines.append(f'  <TIME_SLOT TIME_SLOT_ID="{key}"{value}/>')
        lines.append(" </TIME_ORDER>")
        for name, annotations in self._annotations.items():
            kind, speaker = name.split("@")
            parent = f' PARENT_REF="{self.parents[name]}"' if self.parents[name] else ""
            lines.append(
                f' <TIER ANNOTATOR="JB" LANG_REF="und" LINGUISTIC_TYPE_REF="{kind}"{parent}'
                f' PARTICIPANT="{speaker}" TIER_ID="{name}">'
            )
            lines += [*annotations, " </TIER>"]
        for kind, constraint, parent in self._KINDS:
            rules = f' CONSTRAINTS="{constraint}"' if parent else ""
            rules += ' CONTROLLED_VOCABULARY_REF="tones"' if kind == "tone" else ""
            lines.append(f' <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="{kind}"{rules}/>')
        lines += [' <LANGUAGE LANG_ID="und"/>', ' <CONTROLLED_VOCABULARY CV_ID="tones">']
        lines += [
            f'  <CV_ENTRY_ML CVE_ID="cv{tone}"><CVE_VALUE LANG_REF="und">{tone}</CVE_VALUE>'
            "</CV_ENTRY_ML>"
            for tone in self.VOCABULARY
        ]
        return "\n".join([*lines, " </CONTROLLED_VOCABULARY>", "</ANNOTATION_DOCUMENT>", ""])
