"""The built-in readers. Of a recording in several formats, the earliest suffix here is read."""

from typing import Literal

from phonotope.plugin import Reader


def _reader(
    reads: Literal["audio", "labels", "corpus", "table", "model"],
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


PLUGINS = (
    _reader(
        "audio",
        "WAV, FLAC, AIFF, SPHERE, Ogg, Opus and MP3",
        "sndfile:open_sound_file",
        "wav wave flac aiff aif aifc au caf w64 rf64 sph nist ogg oga opus mp3",
    ),
    _reader("audio", "M4A, WebM, G.722 and GSM", "ffmpeg:MediaFile", "m4a mp4 aac webm g722 gsm"),
    _reader("labels", "TIMIT labels", "labels:read_timit", "phn wrd"),
    _reader("labels", "Praat TextGrid", "textgrid:read_textgrid", "textgrid"),
    _reader("labels", "HTK and xlabel labels", "labels:read_lab", "lab tone rec segs"),
    _reader("labels", "ELAN", "elan:read_elan", "eaf"),
    _reader("labels", "Buckeye labels", "labels:read_buckeye", "phones words"),
    _reader("labels", "Audacity labels and ELAN's text export", "labels:read_text_labels", "txt"),
    _reader("labels", "MLF, CTM and RTTM", "label_lists:read_label_list", "mlf ctm rttm"),
    _reader("corpus", "Recordings and folders", "corpus:read_corpus"),
    _reader("table", "CSV and TSV", "delimited:read_delimited", "csv tsv tab txt data"),
    _reader("table", "Praat Table", "praat_table:read_praat_table", "table"),
    _reader("table", "Weka ARFF", "arff:read_arff", "arff"),
    _reader("table", "MATLAB", "matlab:read_mat", "mat"),
    _reader("table", "Workbook", "workbook:read_workbook", "xlsx xlsm xls ods"),
    _reader("table", "NumPy array", "numpy_files:read_npy", "npy"),
    _reader("table", "NumPy archive", "numpy_files:read_npz", "npz"),
    _reader("table", "SOM_PAK and LVQ_PAK data", "pak:read_data", "dat"),
    _reader("model", "SOM_PAK and LVQ_PAK codebook", "pak:read_codebook", "cod"),
)
