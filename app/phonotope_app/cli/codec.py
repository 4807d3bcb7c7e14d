"""`phonotope encode` and `phonotope decode`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli.common import OUTPUT, json_option, overwrite_option, show
from phonotope_app.cli.options import inputs_of

if TYPE_CHECKING:
    from phonotope.model.model import Model

_MAX_STREAM_BYTES = 100 * 10**6


@click.command()
@click.argument("model")
@click.argument("audio")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="BITS", help="The stream.")
@click.option("--quality", type=int, metavar="N", help="From 1 up; more quality takes more bits.")
@overwrite_option
@json_option
def encode(
    model: str, audio: str, output: Path, quality: int | None, overwrite: bool, as_json: bool
) -> None:
    """Compress a recording with a codec model."""
    from phonotope.audio.files import read_audio
    from phonotope.base.outputs import STREAM, check_output, writing_output
    from phonotope.data.sources import resolve

    codec, hook = _codec(model, "encode")
    check_output(output, STREAM, inputs=inputs_of(model, audio), overwrite=overwrite)
    assert codec.features is not None
    rate = codec.features.build().rate
    samples = read_audio(resolve(audio), rate)
    data = hook(codec, samples, quality)
    measure = codec.hook("measure")
    if measure and len(samples):
        measured = measure(codec, samples, data)
    else:
        measured = {}
    with writing_output(output, STREAM, overwrite=overwrite) as temporary:
        temporary.write_bytes(data)
    sizes = {"seconds": len(samples) / rate, "bytes": len(data)}
    show({"output": str(output), **sizes, **measured}, as_json)


@click.command()
@click.argument("model")
@click.argument("bits", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option(
    "-o", "--output", type=OUTPUT, required=True, metavar="OUT.wav", help="The decoded sound."
)
@overwrite_option
@json_option
def decode(model: str, bits: Path, output: Path, overwrite: bool, as_json: bool) -> None:
    """Turn a stream back into sound, with the model that encoded it."""
    import soundfile

    from phonotope.base.outputs import SOUND, check_output, writing_output

    codec, hook = _codec(model, "decode")
    if output.suffix.lower() not in (".wav", ".flac"):
        raise InputError(f"Sound is written as .wav or .flac, which {output.name} is not.")
    check_output(output, SOUND, inputs=[*inputs_of(model), bits], overwrite=overwrite)
    if bits.stat().st_size > _MAX_STREAM_BYTES:
        raise InputError(f"{bits} is over {_MAX_STREAM_BYTES / 1e6:g} MB, so it is no stream.")
    samples, rate = hook(codec, bits.read_bytes())
    with writing_output(output, SOUND, overwrite=overwrite) as temporary:
        try:
            soundfile.write(temporary, samples.clip(-1, 1), rate, subtype="PCM_16")
        except soundfile.LibsndfileError as error:
            raise OSError(error.error_string.rstrip(".")) from error
    show({"output": str(output), "seconds": len(samples) / rate, "rate": rate}, as_json)


def _codec(path: str, ability: str) -> tuple["Model", Any]:
    from phonotope import load

    model = load(path)
    hook = model.hook(ability)
    if hook is None:
        raise InputError(f"{path} is not a codec, so it cannot {ability}. Try example:codec.")
    return model, hook
