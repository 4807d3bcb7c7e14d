"""Transcripts as people write them, and pronunciation dictionaries."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phonotope import InputError
from phonotope.alignment.dictionary import Dictionary, read_dictionary
from phonotope.alignment.english_numbers import number_readings
from phonotope.alignment.result import dictionary_text
from phonotope.alignment.text import are_phones, phone_transcript, word_transcript

ENGLISH = Dictionary()
ENTRIES = {"casa": [("k", "a", "s", "a")], "niño": [("n", "i", "ɲ", "o"), ("n", "i", "n", "o")]}


def words_of(text, dictionary=ENGLISH):
    return [word.text for word in word_transcript(text, dictionary)]


def test_capitals_and_punctuation_are_read_as_people_write_them():
    text = "“Don’t,” said Dr. Smith—twice… It's well-known (really)! [laughs] 'Yes'"
    assert words_of(text) == [
        *("don't", "said", "dr", "smith", "twice", "it's", "well-known", "really"),
        *("[laughs]", "yes"),
    ]
    assert words_of("[0:01] Ann: yes\nBob: no\n00:00:09 Ann: well") == ["yes", "no", "well"]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1984", "nineteen eighty four"),
        ("1,250", "one thousand two hundred and fifty"),
        ("$3.50", "three dollars and fifty cents"),
        ("22nd", "twenty second"),
        ("7:05", "seven oh five"),
        ("2.5%", "two point five percent"),
        ("80s", "eighties"),
    ],
)
def test_numbers_are_read_aloud(written, said):
    assert said in number_readings(written)
    (word,) = word_transcript(f"({written}),", ENGLISH)
    assert word.text == written and len(word.pronunciations[0]) >= len(said.split())


def test_a_missing_word_is_guessed_and_listed():
    dictionary = Dictionary()
    (known, guessed) = word_transcript("either Blicket", dictionary)
    assert len(known.pronunciations) == 2
    assert guessed.pronunciations[0][:4] == ("B", "L", "IH1", "K")
    assert list(dictionary.guesses) == ["blicket"]


def test_tone_letters_and_diacritics_belong_to_their_word():
    tones = Dictionary({f"ma{tone}": [("m", f"a{tone}")] for tone in ("", "˥", "˧˩")})
    words = word_transcript("Ma˥, ma˧˩ ma.", tones)
    assert [word.pronunciations[0][1] for word in words] == ["a˥", "a˧˩", "a"]
    assert words_of("in Ẹ̀gbá, eɡ͡ba", Dictionary()) == ["in", "ẹ̀gbá", "eɡ͡ba"]


def test_another_language_guesses_from_its_own_dictionary():
    words = ["casa", "cosa", "saco", "masa", "mesa", "come", "cama"]
    dictionary = Dictionary({word: [tuple(word.replace("c", "k"))] for word in words})
    assert not dictionary.is_english
    assert dictionary.guess("Mosca") == tuple("moska")


def test_entries_in_arpabet_add_to_english_in_their_own_form():
    dictionary = Dictionary({"blicket": [("b", "l", "ih", "k", "ax", "t")]})
    assert dictionary.look_up("cat") == (("k", "ae", "t"),)


@pytest.mark.parametrize(
    "text",
    [
        "casa\tk a s a\nniño\tn i ɲ o\nniño\tn i n o\n",
        "casa 1.0 0.1 1.2 0.9 k a s a\r\n\r\nNIÑO\t0.99\tn i ɲ o\r\nniño\t1\tn i n o",
        "Spanish words\n\ncasa\tk a s a\ta house\nniño\tn i ɲ o\nniño\tn i n o\t\n",
        ";;; CMUdict\ncasa  k a s a # a house\nniño  n i ɲ o\nniño(2)  n i n o\n",
        '\ufeffword;phones\n"casa";"k a s a"\n;\nniño;n i ɲ o\nniño;n i n o\n',
    ],
)
def test_dictionaries_are_read_as_they_are_saved(tmp_path, text):
    (tmp_path / "es.dict").write_bytes(text.encode())
    assert read_dictionary(tmp_path / "es.dict") == ENTRIES


def test_a_dictionary_reads_back_and_a_line_without_phones_is_named(tmp_path):
    path = tmp_path / "es.dict"
    path.write_text(dictionary_text(ENTRIES), encoding="utf-8")
    assert read_dictionary(path) == ENTRIES
    path.write_text("casa\tk a s a\nperro\n")
    with pytest.raises(InputError, match=r"Line 2 of es\.dict has the word 'perro'"):
        read_dictionary(path)


def test_phones_are_told_from_words():
    assert are_phones(["k a s a", "n i ɲ o"]) and are_phones(["HH AH0 L OW1"])
    assert not are_phones(["I saw a cat"]) and not are_phones(["A B C", "D E"])
    phones = phone_transcript("sil a # b\nc")
    assert [word.text for word in phones] == ["a", "b", "c"]
    assert phones[0].pause_score > phones[1].pause_score == phones[2].pause_score


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text(st.sampled_from("aAbé0159$%.,:'’-/&[]<( \n٣²") | st.characters(), max_size=24))
def test_any_text_gives_words_that_can_be_said(text):
    for word in word_transcript(text, ENGLISH):
        assert word.text and word.pronunciations and all(word.pronunciations)
