import pytest

from phonotope.data.phones import broad_class, in_ipa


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
