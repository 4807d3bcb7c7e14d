import pytest

from phonotope.phonetics.phones import FOLDED_TO_39, broad_class, in_ipa, map_labels


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("iy y r aw sil", "i j ɹ aʊ sil"),
        ("AH0 AH1 NG sp", "ə ʌ ŋ sp"),
        ("y r ʃ a aw", "y r ʃ a aw"),
        ("ae ah aw eh ei er ih iy oa oo uh uw", None),
        ("ae ah aw eh er ih iy oo uh uw", None),
        ("A E I S #", None),
        ("en es fr it ru", None),
        ("zero one two", None),
    ],
)
def test_the_whole_set_decides_how_labels_are_read(labels, expected):
    assert in_ipa(labels.split()) == (expected and expected.split())


def test_broad_classes():
    found = [broad_class(each) for each in ("y", "j", "tʃ", "aʊ", "ɾ̃", "h#", "word")]
    assert found == ["vowel", "approximant", "stop", "vowel", "nasal", "silence", "other"]


TIMIT = """iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h l r w y el m n ng em en
    eng nx s sh z zh f th v dh hh hv jh ch b d g p t k dx bcl dcl gcl pcl tcl kcl q h# pau epi"""
VOWELS = TIMIT.split()[:20]
FOLDED = {phone: FOLDED_TO_39.get(phone, phone) for phone in TIMIT.split() if phone != "q"}
IPA = dict(zip(TIMIT.split(), in_ipa(TIMIT.split()), strict=True))
OTHER_IPA = {"iy": "iː", "uw": "ˈuː", "r": "r", "g": "g", "ch": "t͡ʃ", "jh": "ʤ", "ey": "ej"}
SPELLINGS = {
    "upper case": str.upper,
    "stress": lambda phone: phone.upper() + ("1" if phone in VOWELS else ""),
    "no stress": lambda phone: phone + ("0" if phone in VOWELS else ""),
    "silence": lambda phone: {"h#": "SIL", "pau": "sp"}.get(phone, phone),
    "IPA": IPA.get,
    "other IPA": (IPA | OTHER_IPA).get,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("class_spelling", [str, str.upper, lambda name: IPA.get(name, name)])
def test_respelled_timit_labels_lose_nothing(spelling, class_spelling):
    respell = SPELLINGS[spelling]
    mapping = map_labels(map(respell, TIMIT.split()), map(class_spelling, FOLDED.values()))
    assert mapping == {respell(phone): class_spelling(name) for phone, name in FOLDED.items()}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_nothing_is_folded_that_the_model_tells_apart(spelling):
    respell = SPELLINGS[spelling]
    mapping = map_labels(map(respell, TIMIT.split()), TIMIT.split())
    assert mapping == {respell(phone): phone for phone in TIMIT.split()}


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        ("AH0 AH1 IY2 spn", "ah ax iy", "ax ah iy -"),
        ("ah sil dx iy", "ax pau iy", "ax pau - iy"),
        ("Yes yes NO maybe", "yes no", "yes yes no -"),
        ("e\u0301 A", "é b", "é -"),
        ("s S a tS", "s a ts", "s - a -"),
        ("y j ʃ q", "y sh q iy", "- y sh -"),
        ("a aː ɔ", "a ɑ ŋ", "a - -"),
        ("a i sp", "a i sil", "a i sil"),
        ("en el de sil", "n l sp fr", "- - - -"),
        ("one1 sp", "one two sil", "- -"),
        ("s1 s2", "s sh z", "- -"),
    ],
)
def test_labels_map_only_where_they_mean_the_same(labels, classes, expected):
    mapping = map_labels(labels.split(), classes.split())
    assert [mapping.get(label, "-") for label in labels.split()] == expected.split()
