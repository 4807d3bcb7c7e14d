"""Small recordings and label files for the readers' tests."""

import zlib

import numpy as np
import parselmouth
import soundfile
from parselmouth.praat import call

from phonotope.data.sources import open_source

RATE = 16_000
AIUA = [(0.0, 0.5, "a"), (0.5, 1.0, "i"), (1.0, 1.5, "u"), (1.5, 2.0, "a")]


def write(path, content=None, *, seconds=2.0, rate=RATE):
    """A text file, or a recording: the given samples, or noise that differs from file to file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, "utf-8")
        return path
    if content is None:
        random = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode()))
        content = random.uniform(-0.3, 0.3, round(seconds * rate))
    soundfile.write(path, content, rate)
    return path


def textgrid(tiers, end=2.0):
    """Praat's short form. A tier of (time, label) pairs is a point tier."""
    text = (
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n{end}\n<exists>\n{len(tiers)}\n'
    )
    for name, marks in tiers.items():
        kind = "IntervalTier" if marks and len(marks[0]) == 3 else "TextTier"
        text += f'"{kind}"\n"{name}"\n0\n{end}\n{len(marks)}\n'
        text += "".join("".join(f"{x}\n" for x in times) + f'"{x}"\n' for *times, x in marks)
    return text


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def spans(tier):
    times = zip(tier.starts.round(6).tolist(), tier.ends.round(6).tolist(), strict=True)
    return [(*pair, label) for pair, label in zip(times, tier.labels, strict=True)]


def as_praat_reads(path):
    """The name and the intervals or points of each tier."""
    grid, tiers = parselmouth.read(str(path)), []
    for number in range(1, call(grid, "Get number of tiers") + 1):
        if call(grid, "Is interval tier", number):
            noun, queries = "interval", ("start time", "end time", "label")
        else:
            noun, queries = "point", ("time", "label")
        items = [
            tuple(call(grid, f"Get {query} of {noun}", number, item) for query in queries)
            for item in range(1, call(grid, f"Get number of {noun}s", number) + 1)
        ]
        tiers.append((call(grid, "Get tier name", number), items))
    return tiers


def opened(*paths, label=None, **options):
    return open_source(paths, options, label=label)


ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="EAFv3.0.xsd">
<HEADER TIME_UNITS="milliseconds"/>
<TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="ts2"/>
<TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="ts4"/>
<TIME_SLOT TIME_SLOT_ID="ts5" TIME_VALUE="2000"/>
</TIME_ORDER>
<TIER TIER_ID="gloss" PARTICIPANT="Zoé" LINGUISTIC_TYPE_REF="parts" PARENT_REF="Word">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a8" ANNOTATION_REF="a1" PREVIOUS_ANNOTATION="a7">
<ANNOTATION_VALUE>PL</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a7" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>cat</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
</TIER>
<TIER TIER_ID="Word" PARTICIPANT="Zoé" LINGUISTIC_TYPE_REF="plain">{}</TIER>
<TIER TIER_ID="phones" PARTICIPANT="Zoé" LINGUISTIC_TYPE_REF="divided" PARENT_REF="Word">{}</TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="plain" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="divided" CONSTRAINTS="Time_Subdivision"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="parts" CONSTRAINTS="Symbolic_Subdivision"/>
</ANNOTATION_DOCUMENT>
""".format(
    *(
        "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{key}" TIME_SLOT_REF1="ts{first}" '
            f'TIME_SLOT_REF2="ts{last}"><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>'
            "</ALIGNABLE_ANNOTATION></ANNOTATION>\n"
            for key, first, last, label in tier
        )
        for tier in (
            [(1, 1, 3, "one"), (2, 3, 5, "two")],
            [(3 + index, 1 + index, 2 + index, label) for index, label in enumerate("aiua")],
        )
    )
)
TICKS = [(int(start * 1e7), int(end * 1e7), label) for start, end, label in AIUA]
LABEL_FILES = {
    "elan": ("take.eaf", ELAN),
    "elan text": ("take.txt", lines((("phones", "", a, b, 0.5, x) for a, b, x in AIUA), "\t")),
    "elan text in two formats": (
        "take.txt",
        lines(
            (("phones", f"00:00:0{a}00", int(1000 * a), f"00:00:0{b}00", int(1000 * b), x)
             for a, b, x in AIUA),
            "\t",
        ),
    ),
    "elan text in columns": (
        "take.txt",
        "Begin Time - ss.msec\tEnd Time - ss.msec\tDuration - ss.msec\tphones\n"
        + lines(((a, b, 0.5, x) for a, b, x in AIUA), "\t"),
    ),
    "ctm": ("all.ctm", ";; comment\n" + lines(("take", 1, a, 0.5, x, 0.9) for a, _, x in AIUA)),
    "mlf": (
        "all.mlf",
        '#!MLF!#\n"*/other.lab"\n0 100000 x\n.\n"*/take.rec"\n'
        + lines((*tick, -10.5) for tick in TICKS)
        + ".\n",
    ),
    "htk levels": ("take.lab", lines((*x, -3, y) for x, y in zip(TICKS, "A B ", strict=True))),
    "htk alternatives": ("take.lab", lines(TICKS) + "///\n0 20000000 o\n"),
    "htk triphones": (
        "take.lab",
        lines((*x[:2], y) for x, y in zip(TICKS, ["a+i", "a-i+u", "i-u+a", "u-a"], strict=True)),
    ),
    "buckeye": ("take.phones", "nfields 1\n#\n" + lines((b, 122, f"{x}; *") for _, b, x in AIUA)),
    "spaces": ("take.txt", lines(AIUA)),
    "textgrid": ("take.TextGrid", textgrid({"phones": AIUA})),
    "chronological": (
        "take.TextGrid",
        '"Praat chronological TextGrid text file"\n0 2 ! Time domain.\n2 ! Number of tiers.\n'
        '"TextTier" "tone" 0 2\n"IntervalTier" "phones" 0 2\n1 0.2\n"H"\n'
        + lines((2, a, b, f'\n"{x}"') for a, b, x in AIUA),
    ),
}  # fmt: skip
"""Each labels `take.wav` with AIUA."""
