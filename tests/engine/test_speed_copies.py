import numpy as np
import pytest
import soundfile

from phonotope.spec import RunSpec
from phonotope.training.runner import Runner
from phonotope.training.speed_copies import speed_copy

TONES = {"aa": 400, "iy": 1500, "uw": 4000}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Four speakers, each with two recordings of tones that stand for phones."""
    root, random = tmp_path_factory.mktemp("tones"), np.random.default_rng(0)
    for speaker in ("anna", "ben", "cleo", "dan"):
        (root / speaker).mkdir()
        for take in "ab":
            phones = random.permutation(2 * list(TONES))
            hertz = np.repeat([TONES[phone] for phone in phones], 3200)
            sound = 0.3 * np.sin(2 * np.pi * hertz.cumsum() / 16_000)
            path = root / speaker / f"{take}.wav"
            soundfile.write(path, sound + random.normal(0, 0.001, len(sound)), 16_000)
            lines = (f"{3200 * i} {3200 * (i + 1)} {phone}\n" for i, phone in enumerate(phones))
            path.with_suffix(".phn").write_text("".join(lines))
    return str(root)


def started(corpus, method, **fields):
    runner = Runner(RunSpec(method=method, paths=(corpus,), **fields))
    next(runner.steps())
    return runner


@pytest.mark.parametrize("per", ["frame", "segment"])
@pytest.mark.parametrize("faster", [False, True])
def test_a_copy_is_the_same_sound_higher_or_lower(corpus, per, faster):
    data = started(corpus, "commonest", per=per).partition.data
    rows, front_end = np.arange(len(data)), data.features.build()
    random = np.random.default_rng(0)
    copy = speed_copy(data, rows, faster=faster, rng=random, report=lambda *_: None)

    def peaks(frames):
        return np.array(
            [hertz[levels.argmax()] for hertz, levels in map(front_end.spectrum, frames)]
        )

    log_ratios = np.log(peaks(copy) / peaks(data.X[rows]))
    assert np.mean(np.abs(log_ratios) < 0.4) > 0.95
    assert log_ratios.mean() * (1 if faster else -1) > 0.03


def test_only_the_rows_that_are_trained_on_are_copied(corpus, monkeypatch):
    copied = []

    def spy(data, rows, **keywords):
        copied.append(rows)
        return speed_copy(data, rows, **keywords)

    monkeypatch.setattr("phonotope.training.speed_copies.speed_copy", spy)
    runner = started(corpus, "lvq", params={"early_stopping": True})
    train = runner.partition.split.train
    assert len(copied) == runner.params["speed_copies"] > 0
    assert set(copied[0]) < set(train), "The validation rows and the test rows are left out"


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("moe", {"preset": "paper"}),
        ("mlp", {"label": "speaker"}),
        ("mlp", {"params": {"optimiser": "batch"}}),
        ("lvq", {"params": {"rule": "lvq1"}}),
    ],
)
def test_published_recipes_and_labels_of_the_voice_get_no_copies(corpus, method, fields):
    assert started(corpus, method, **fields).learner.originals is None
