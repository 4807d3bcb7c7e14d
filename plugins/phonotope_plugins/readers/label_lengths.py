"""Checks that labels last as long as their recording, since others would name the wrong frames."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from phonotope.plugin import InputError, Tier, is_silence
from phonotope_plugins.readers.probe import Probe

_USUAL_RATES = (16_000, 8_000, 11_025, 20_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_TIMIT_RATE = 16_000


def require_fit(path: Path, tiers: Iterable[Tier], seconds: float) -> None:
    """Refuse labels that go on well past the end of their recording."""
    for tier in tiers:
        # The last interval is often stretched, so its start counts more than its end.
        late = len(tier) and tier.starts[-1] > 1.1 * seconds + 0.5
        if late or (len(tier) and tier.labels[-1] and tier.ends[-1] > 100 * seconds + 10):
            raise _different_lengths(path, float(tier.ends[-1]), seconds)


def sample_rate_of_labels(path: Path, tiers: Mapping[str, Tier], audio: Probe) -> int:
    """The rate in Hz at which a `.phn` or `.wrd` file counts samples; `tiers` assume the audio's.

    After the audio has been resampled, the labels end too early or too late, by the ratio of the
    two rates. Raises an InputError if they do so and no usual rate explains it.
    """
    (tier,) = tiers.values()
    if not len(tier):
        return audio.rate
    end = float(tier.ends.max())
    too_long = end > 1.05 * audio.seconds + 0.05
    # Labels may cover only a part of a recording, but those that end in silence are complete.
    complete = is_silence(tier.labels[-1])
    if not too_long and end > 0.9 * audio.seconds:
        return audio.rate

    def fits(rate: int, min_fraction: float) -> bool:
        return (
            min_fraction * audio.seconds <= end * audio.rate / rate <= 1.01 * audio.seconds + 0.01
        )

    is_timit = tier.labels[-1].lower() == "h#"
    if fits(_TIMIT_RATE, 0.8 if is_timit else 0.97):
        return _TIMIT_RATE
    if too_long or (complete and not is_timit):
        for rate in _USUAL_RATES:
            if fits(rate, 0.98):
                return rate
    if too_long or (is_timit and end < 0.75 * audio.seconds - 0.5):
        raise _different_lengths(path, end, audio.seconds)
    return audio.rate


def _different_lengths(path: Path, end: float, seconds: float) -> InputError:
    return InputError(
        f"The labels and the audio differ in length: {path.name} has labels until {end:g} s, but "
        f"its recording lasts {seconds:g} s."
    )
