"""`phonotope align`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from phonotope_app.cli import common
from phonotope_app.cli.options import options_of

if TYPE_CHECKING:
    from phonotope.alignment.transcripts import TranscriptKind


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    metavar="FOLDER",
    help="Where to write the TextGrids.",
)
@click.option(
    "--transcript",
    type=click.Choice(["words", "phones"]),
    default="words",
    help="What the transcripts hold: words, or phones with spaces between them.",
)
@click.option(
    "--dictionary",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Pronunciations in the Montreal Forced Aligner's format. English needs none.",
)
@click.option("--tier", metavar="NAME", help="The tier of utterances, if there is no .txt or .lab.")
@click.option(
    "--features",
    type=click.Choice(["mfcc", "whisper-base"]),
    help="What the aligner listens with; by default whisper-base, if it has been fetched.",
)
@click.option(
    "--option",
    "options",
    multiple=True,
    metavar="KEY=VALUE",
    help="A reading option, such as channel=1. Repeatable.",
)
@click.option("--force", is_flag=True, help="Align even the transcripts that do not seem to fit.")
@click.option("--overwrite", is_flag=True, help="Add the tiers to TextGrids that FOLDER has.")
@common.yes_option
@common.json_option
def align(
    paths: tuple[str, ...],
    output: Path,
    transcript: "TranscriptKind",
    dictionary: Path | None,
    tier: str | None,
    features: str | None,
    options: tuple[str, ...],
    force: bool,
    overwrite: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Find the times of the words and phones in recordings that have transcripts.

    Writes a TextGrid for each recording, the scores, and the pronunciations that were guessed.
    What you correct in FOLDER is kept when you align into it again.
    """
    from phonotope.data.frontend import Features
    from phonotope.data.sources import open_corpus
    from phonotope.store.alignment_folder import GUESSES, align_into_folder

    if features is not None:
        common.ensure_weights(Features(features), yes)
    with common.progress() as report:
        alignment = align_into_folder(
            open_corpus(paths, options_of(options, ()), report=report),
            output,
            transcript=transcript,
            dictionary=dictionary,
            tier=tier,
            features=features,
            force=force,
            overwrite=overwrite,
            report=report,
        )
    misfits = alignment.misfits
    notes = [*alignment.notes]
    if alignment.guesses:
        notes.append(f"Correct the guessed words in {output / GUESSES}, and align again.")
    notes += [f"The transcript of {misfit.place} {misfit.problem}." for misfit in misfits]
    result = {
        "output": str(output),
        "features": alignment.front_end,
        "utterances": alignment.utterance_count,
        "aligned": len(alignment.utterances) - len(misfits),
        "misfits": list(dict.fromkeys(misfit.recording for misfit in misfits)),
        "guessed_words": sorted(alignment.guesses),
        "notes": [common.value_text(note) for note in notes],
    }
    common.show(result, as_json)
