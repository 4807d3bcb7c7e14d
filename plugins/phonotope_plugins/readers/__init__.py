"""The built-in readers, and the writers of the label files that they read.

Of a recording in several formats, the earliest suffix here is read.
"""

from typing import Literal

from phonotope.plugin import Exporter, Reader


def _reader(
    reads: Literal["audio", "labels", "corpus", "table", "model", "dictionary"],
    title: str,
    target: str,
    suffixes: str = "",
) -> Reader:
    return Reader(
        name=target.partition(":")[2],
        title=title,
        reads=reads,
        target=f"{__name__}.{target}",
        suffixes=tuple(f".{suffix}" for suffix in suffixes.split()),
    )


def _writer(writes: Literal["analyses", "tiers"], suffix: str, title: str, target: str) -> Exporter:
    return Exporter(
        name=f"{writes}{suffix}",
        title=title,
        target=f"{__name__}.{target}",
        writes=writes,
        suffixes=(suffix,),
    )


PLUGINS = (
    _reader(
        "audio",
        "WAV, FLAC, AIFF, SPHERE, Ogg, Opus and MP3",
        "sndfile:open_sound_file",
        "wav wave flac aiff aif aifc au caf w64 rf64 sph nist ogg oga opus mp3",
    ),
    _reader(
        "audio",
        "M4A, WMA, G.722, GSM and the sound of videos",
        "ffmpeg:MediaFile",
        "m4a mp4 aac webm g722 gsm wma mov m4v 3gp mkv avi wmv mpg mpeg mts m2ts",
    ),
    _reader("labels", "TIMIT labels", "labels:read_timit", "phn wrd"),
    _reader("labels", "Praat TextGrid", "textgrid:read_textgrid", "textgrid"),
    _reader("labels", "HTK and xlabel labels", "labels:read_lab", "lab tone rec segs"),
    _reader("labels", "ELAN", "elan:read_elan", "eaf"),
    _reader("labels", "Buckeye labels", "labels:read_buckeye", "phones words"),
    _reader("labels", "Audacity labels and ELAN's text export", "labels:read_text_labels", "txt"),
    _reader("labels", "The Montreal Forced Aligner's CSV", "mfa:read_mfa_csv", "csv"),
    _reader("labels", "The Montreal Forced Aligner's JSON", "mfa:read_mfa_json", "json"),
    _reader("labels", "MLF, CTM and RTTM", "label_lists:read_label_list", "mlf ctm rttm"),
    _reader("corpus", "Recordings and folders", "corpus:read_corpus"),
    _reader("table", "CSV and TSV", "delimited:read_delimited", "csv tsv tab txt data"),
    _reader("table", "Praat Table", "praat_table:read_praat_table", "table"),
    _reader("table", "Weka ARFF", "arff:read_arff", "arff"),
    _reader("table", "MATLAB", "matlab:read_mat", "mat"),
    _reader("table", "Workbook", "workbook:read_workbook", "xlsx xlsm xls ods"),
    _reader("table", "Parquet and Arrow", "arrow:read_arrow", "parquet arrow feather"),
    _reader("table", "NumPy array", "numpy_files:read_npy", "npy"),
    _reader("table", "NumPy archive", "numpy_files:read_npz", "npz"),
    _reader("table", "SOM_PAK and LVQ_PAK data", "pak:read_data", "dat"),
    _reader("model", "SOM_PAK and LVQ_PAK codebook", "pak:read_codebook", "cod"),
    _reader("dictionary", "Pronunciation dictionary", "dictionary:read_dictionary"),
    _writer("analyses", ".textgrid", "Praat TextGrid", "textgrid_answers:write"),
    _writer("tiers", ".textgrid", "Praat TextGrid", "textgrid_export:textgrid_content"),
    _writer("tiers", ".eaf", "ELAN", "elan_export:elan_content"),
)
