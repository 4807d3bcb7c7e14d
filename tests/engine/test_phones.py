import pytest

from phonotope import InputError
from phonotope.data.sources import open_source
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.label_mapping import FOLDED_TO_39, map_labels
from phonotope.phonetics.phones import broad_class
from tests.helpers import cli
from tests.plugins.readers.samples import textgrid, write


def in_ipa(labels):
    inventory = PhoneInventory(labels)
    return [inventory.ipa(label) for label in labels] if inventory.are_phones else None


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
        ("0 1 2 3 4 5 6 7 8 9", None),
        ("a1 a2 i3 S1", None),
        ("H L HL", None),
        ("<p:> i: { @U tS r\\ t_h n= V", "<p:> iː æ əʊ tʃ ɹ tʰ n̩ ʌ"),
        ("a e E O o S", "a e ɛ ɔ o ʃ"),
        ("Q a:6 C Y pf 2: aI", "ʔ aːɐ ç ʏ pf øː aɪ"),
        ("iy y ih sh aa ʔ r", "i j ɪ ʃ ɑ ʔ ɹ"),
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
        ("D { i: d <p:>", "DH AE IY D SIL", "DH AE IY D SIL"),
        ("S @ a: s", "ʃ ə aː s", "ʃ ə aː s"),
    ],
)
def test_labels_map_only_where_they_mean_the_same(labels, classes, expected):
    mapping = map_labels(labels.split(), classes.split())
    assert [mapping.get(label, "-") for label in labels.split()] == expected.split()


PHONE_SETS = {
    "MFA's English": ("aj aw ej ow ɔj əw iː ɪ ʉː ɝ", "cʰ ɟ ɲ ʎ tʲ ç m̩ ɫ w j spn"),
    "MFA's, without a letter of IPA": ("aj aw ej ow i", "p t s"),
    "MFA's Mandarin": ("a˥˩ aj˧˥ ow˨˩˦ y˥", "ʈʂʰ tɕ ɥ z̩˥"),
    "tones as digits": ("a55 ɛ21 i³³", "ŋ mb ndʒ kp ss"),
    "MAUS": ("i: I E { A: O: U u: @ aI 3: Q V", "p T D S tS N h r <p:> <usb>"),
    "X-SAMPA": ("a~ 2 9 y M @` }:", "r\\ s` J\\ b_< k_h t_s 4"),
    "Kaldi": ("AA1_B IY0_E AH0_S", "Y_I NG_E SIL"),
    "Buckeye": ("aen iy ihn", "tq y VOCNOISE {B_TRANS}"),
    "plain letters": ("a i u y", "p t k ng"),
}


@pytest.mark.parametrize("name", PHONE_SETS)
def test_every_vowel_of_a_phone_set_is_found(name):
    vowels, others = (text.split() for text in PHONE_SETS[name])
    inventory = PhoneInventory([*vowels, *others], known_phones=True)
    assert (inventory.vowels, inventory.unplaced) == (tuple(vowels), ())


def corpus_of(folder, labels):
    write(folder / "a.wav")
    step = 2 / len(labels)
    spans = [(at * step, (at + 1) * step, label) for at, label in enumerate(labels)]
    write(folder / "a.TextGrid", textgrid({"phones": spans}))
    return folder


@pytest.mark.parametrize("name", ["MFA's English", "MAUS"])
def test_a_filter_on_vowels_keeps_them_all(tmp_path, name):
    vowels, others = (text.split() for text in PHONE_SETS[name])
    corpus = corpus_of(tmp_path / "corpus", [*vowels, *others])
    filters = "--per", "segment", "--where", "broad_class=vowel"
    assert cli("features", corpus, *filters, "-o", tmp_path / "t.csv")["rows"] == len(vowels)


def test_what_cannot_be_placed_is_listed_and_the_user_can_say(tmp_path):
    corpus_of(tmp_path, ["ɪ", "y", "s", "VV", "kya"])
    (note,) = open_source([tmp_path], {}).notes
    assert "IPA" in note and "'VV', 'kya'" in note
    corpus = open_source([tmp_path], {"alphabet": "arpabet", "phone_symbols": "VV=vowel, kya=cʰ"})
    assert corpus.notes == () and corpus.phone_inventory().vowels == ("VV", "ɪ")
    with pytest.raises(InputError, match="LABEL=IPA"):
        open_source([tmp_path], {"phone_symbols": "VV=vowl"})


@pytest.mark.parametrize(
    ("labels", "typed", "stored"),
    [
        ("sil s n ch", "j i ʃ", "j i ʃ"),
        ("sil s n ch y", "j tʃ", "j ch"),
        ("sil s iy ih ae", "j i æ ʃ e r", "y iy ae sh e r"),
        ("S AH0 IY1", "ʃ ə", "SH AH0"),
        ("s i: { @", "æ ʃ i y", "{ S i y"),
        ("s ɪ ʃ", "iy j", "iy j"),
        ("yes no", "i æ", "i æ"),
    ],
)
def test_typed_text_is_respelled_only_where_the_alphabet_is_sure(labels, typed, stored):
    inventory = PhoneInventory(labels.split())
    assert [inventory.spelling_of(text) for text in typed.split()] == stored.split()


@pytest.mark.parametrize(
    ("replaced", "typed", "stored"),
    [
        ("AY1", "ɑ", "AA1"),
        ("AY2", "u", "UW2"),
        ("AY1", "ə", "AH0"),
        ("AH0", "ʌ", "AH1"),
        ("AY1", "ʃ", "SH"),
        ("AY1", "AA0", "AA0"),
    ],
)
def test_a_vowel_that_is_typed_in_ipa_keeps_the_stress(replaced, typed, stored):
    inventory = PhoneInventory(["AA0", "AH0", "AH1", "AY1", "AY2", "S"])
    assert inventory.spelling_of(typed, replaced) == stored
