"""Common Dutch and English words, each described by ten numbers that come from its spelling."""

import re

import numpy as np
from scipy.sparse import diags_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.extmath import randomized_svd
from wordfreq import top_n_list, zipf_frequency

from phonotope.base.arrays import Floats
from phonotope_resources.rebuild.tables import write_table

_LANGUAGES = {"Dutch": ("nl", "en"), "English": ("en", "nl")}
"""The code of each language, then that of the other."""
_WORDS_EACH = 150
_VOCABULARY_EACH = 20_000
_FEATURES = 10
_UNFIT = re.compile(
    "fuck|shit|kill|sex|murder|attack|oorlog|overleden|"
    "america|british|engl|europ|amsterdam|belg|duits|frankrijk|nederland|rotterdam|utrecht"
)
"""Swearing, violence and names."""


def rebuild() -> None:
    words = {word: name for name, codes in _LANGUAGES.items() for word in _commonest(*codes)}
    features = _spelling_features(list(words)).round(3).tolist()
    header = ["word", "language", *(f"spelling {n + 1}" for n in range(_FEATURES))]
    rows = ([*pair, *values] for pair, values in zip(words.items(), features, strict=True))
    write_table("words.csv", header, rows)


def _commonest(language: str, other: str) -> list[str]:
    """Of 7 to 9 plain letters, and at least ten times as common as in the other language."""
    words = [
        word
        for word in top_n_list(language, 5000)
        if re.fullmatch("[a-z]{7,9}", word)
        and not _UNFIT.search(word)
        and zipf_frequency(word, language) > zipf_frequency(word, other) + 1
    ]
    return words[:_WORDS_EACH]


def _spelling_features(words: list[str]) -> Floats:
    """(words, features), of unit length. Words are near if their letter triples keep company.

    Two words rarely share a triple, so the triples are first placed by correspondence analysis of
    one large list that mixes both languages and has no labels. A word is the mean of its triples.
    """
    common = (top_n_list(code, _VOCABULARY_EACH) for code, _ in _LANGUAGES.values())
    vocabulary = sorted({w for listed in common for w in listed if re.fullmatch("[a-z]{5,}", w)})
    counter = CountVectorizer(analyzer="char_wb", ngram_range=(3, 3), min_df=5, binary=True)
    triples = counter.fit_transform(vocabulary)
    word_scales = np.ravel(triples.sum(axis=1)).clip(1) ** -0.5
    triple_scales = np.ravel(triples.sum(axis=0)) ** -0.5
    scaled = diags_array(word_scales) @ triples @ diags_array(triple_scales)
    # The first direction is the same for every word.
    directions = randomized_svd(scaled, _FEATURES + 1, n_iter=15, random_state=0)[2][1:]
    points = counter.transform(words) @ (directions * triple_scales).T
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))
