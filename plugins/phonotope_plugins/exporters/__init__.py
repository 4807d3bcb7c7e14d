"""Models and their answers, in the formats that other programs read."""

from typing import Literal

from phonotope.plugin import Exporter

_FAIRSEQ_DICTIONARY = "dict.km.txt"


def _exporter(
    writes: Literal["model", "model_of_audio", "analyses", "units"],
    suffix: str,
    title: str,
    target: str,
    companion: str = "",
    dictionary: str = "",
) -> Exporter:
    name, target = f"{writes}{suffix}", f"{__name__}.{target}"
    return Exporter(
        name=name,
        title=title,
        target=target,
        writes=writes,
        suffixes=(suffix,),
        companion=companion,
        dictionary=dictionary,
    )


PLUGINS = (
    _exporter("model", ".npz", "Phonotope model, for Python", "native:write"),
    _exporter("model", ".onnx", "ONNX, from feature rows", "onnx_model:write"),
    _exporter("model_of_audio", ".onnx", "ONNX, from audio", "onnx_model:write_with_front_end"),
    _exporter("model", ".mat", "MATLAB", "matlab:write"),
    _exporter("model", ".csv", "Table of prototypes", "prototypes:write_csv"),
    _exporter("model", ".cod", "SOM_PAK or LVQ_PAK codebook", "som_pak:write", ".dat"),
    _exporter("analyses", ".csv", "Table, a row for each frame", "frames:write_csv"),
    _exporter("analyses", ".txt", "Text, a line for each recording", "frames:write_text"),
    _exporter("units", ".jsonl", "Units as JSON Lines", "units:write_json_lines"),
    _exporter(
        "units",
        ".km",
        "Units for fairseq, with a .tsv",
        "units:write_km",
        ".tsv",
        _FAIRSEQ_DICTIONARY,
    ),
    _exporter(
        "units",
        ".tsv",
        "Manifest for fairseq, with a .km",
        "units:write_manifest",
        ".km",
        _FAIRSEQ_DICTIONARY,
    ),
)
