import numpy as np
import pytest

import phonotope
from phonotope import InputError


@pytest.mark.parametrize("text", ["8x12", "8×12", "8,12", "(8, 12)", [8, 12]])
def test_shapes_as_people_write_them(text):
    assert phonotope.create("som", shape=text).shape == (8, 12)


def test_text_becomes_the_declared_type():
    som = phonotope.create("som", toroid="yes", lattice="RECT", epochs="1e2", radius="auto")
    assert (som.toroid, som.lattice, som.epochs, som.radius) == (True, "rect", 100, None)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"learning_rate": "nan"}, "learning_rate must be a number from 0 to 1"),
        ({"lattice": "round"}, "one of hex, rect"),
        ({"shape": "0x3"}, "shape must be"),
        ({"colour": 1}, "no parameter 'colour'"),
        ({"preset": "fast"}, "no preset 'fast'"),
    ],
)
def test_a_bad_parameter_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        phonotope.create("som", **given)


def test_parameters_set_later_are_checked_at_fit():
    with pytest.raises(InputError, match="epochs"):
        phonotope.create("som").set_params(epochs=-1).fit(np.eye(3))


def test_an_unknown_method_lists_the_known():
    with pytest.raises(InputError, match="kmeans"):
        phonotope.create("k-means")
