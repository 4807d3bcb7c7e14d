from dataclasses import replace

import numpy as np
import pytest
import soundfile

from phonotope.data.frontend import Features
from phonotope.data.rows import excerpts
from phonotope.data.rows.preparation import rows_of
from phonotope.data.rows.settings import RowSettings
from phonotope.data.sources import open_dataset
from tests.helpers import SPEECH


@pytest.mark.parametrize("per, context", [("segment", 0.025), ("recording", 0)])
def test_a_token_is_an_excerpt_of_its_own(per, context):
    data = rows_of(open_dataset(SPEECH[:3], {}), Features("mfcc"), RowSettings(per=per))
    rows = np.array([2, 1])
    starts, ends = data.intervals(rows)
    found = [(each.start, each.end) for each in excerpts.examples(data, rows)]
    wanted = np.column_stack([starts - context, np.minimum(ends, starts + 4) + context])
    np.testing.assert_allclose(found, wanted.clip(0), atol=1e-6)
    spans = excerpts.spans_of(data, rows, range(3))
    np.testing.assert_equal((spans.starts, spans.ends), (starts[::-1], ends[::-1]))


def test_neighbouring_frames_are_one_excerpt_from_the_chosen_channel(tmp_path):
    tone = 0.5 * np.sin(np.arange(16_000) / 3)
    soundfile.write(tmp_path / "a.wav", np.column_stack([0 * tone, tone]), 16_000)
    data = rows_of(open_dataset([tmp_path], {}), Features("mfcc"), RowSettings())
    longer, shorter = excerpts.examples(data, np.array([20, 60, 61, 62]))
    assert (longer.start, longer.end) == pytest.approx(data.time[[60, 62]] + [-0.07, 0.07])
    assert shorter.start < data.time[20] < shorter.end
    for channel, peak in ((0, 0), (1, 0.5)):
        excerpt = replace(longer, recording=replace(longer.recording, channel=channel))
        for blocks in (excerpts.example_blocks([excerpt]), excerpts.excerpt_blocks(excerpt)):
            assert np.concatenate([*blocks]).max() == pytest.approx(peak, abs=0.01)
