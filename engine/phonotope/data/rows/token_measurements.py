"""Applies what the user has said about measuring: a speaker's settings, and a token's correction.

Training, exports and trained models all pass their frames and rows through these functions, so a
correction reaches every one of them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from phonotope.audio.channels import clearest_channel
from phonotope.base.arrays import Floats, Mask, Report
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.extraction import extract
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.stream import RowStream, rows_of_audio
from phonotope.errors import InputError
from phonotope.phonetics.measures import CEILING, OF_FORMANT_ANALYSIS
from phonotope.phonetics.token_correction import TokenCorrection

Attributes = Mapping[str, Mapping[str, str]]
"""For each speaker, values by attribute."""

CORRECTION, CORRECTION_NOTE = "correction", "correction_note"
"""The named columns that say what was corrected in a token, and why."""
REJECTED = "rejected"

_LEAD_SECONDS, _TAIL_SECONDS = 2.0, 0.3
"""Around a span that is measured alone, so that the trackers know the voice and its level."""


def speaker_features(features: Features, attributes: Attributes) -> dict[str, Features]:
    """The front end of each speaker whose attributes change it, such as by a pitch range."""
    settings = features.build().speaker_settings
    by_speaker = {}
    for speaker, values in attributes.items() if settings else ():
        changes = {}
        for attribute, value in values.items():
            setting = settings.get("_".join(attribute.lower().split()))
            number = value.lower().strip().removesuffix("hz").strip()
            if setting is not None and number not in ("", "na", "auto"):
                changes[setting] = number
        if changes:
            try:
                by_speaker[speaker] = features.with_settings(changes).complete()
                by_speaker[speaker].build().stream()  # It checks the settings against one another.
            except InputError as error:
                raise InputError(f"The speaker {speaker} has a faulty setting. {error}") from None
    return by_speaker


def extract_by_speaker(
    corpus: Corpus, features: Features, label: str | None, report: Report
) -> Dataset:
    """As `extract`, with each speaker's frames measured by their own settings."""
    by_speaker = speaker_features(features, corpus.speaker_attributes)
    data = extract(corpus, features, label=label, report=report)
    assert data.corpus is not None and data.recording is not None
    if not by_speaker or data.speaker is None:
        return data
    X = np.array(data.X)
    for own in {repr(own): own for own in by_speaker.values()}.values():
        speakers = {speaker for speaker in by_speaker if by_speaker[speaker] == own}
        recordings = [one for one in data.corpus.recordings if speakers & set(one.speakers)]
        if recordings:
            again = extract(data.corpus.only(recordings), own, report=report)
            assert again.recording is not None
            rows = np.flatnonzero(data.recording.among(again.recording.names))
            spoken = data.speaker.take(rows).among(speakers)
            X[rows[spoken]] = again.X[spoken]
    return replace(data, X=X)


def frames_by_speaker(
    recording: Recording,
    features: Features,
    by_speaker: Mapping[str, Features],
    frames_of: Callable[[Features], tuple[Floats, Floats]],
) -> tuple[Floats, Floats]:
    """As `extract_by_speaker`, for one recording or a part of it, without the cache.

    `frames_of` gives the (frames,) centres and the (frames, columns) values, for any settings.
    """
    turns = recording.speaker_tier
    if turns is None:
        return frames_of(by_speaker.get(recording.speaker, features))
    times, frames = frames_of(features)
    speakers = np.array([*turns.labels, ""])[turns.at(times)]
    for speaker in by_speaker.keys() & set(speakers):
        frames[speakers == speaker] = frames_of(by_speaker[speaker])[1][speakers == speaker]
    return times, frames


def whole_frames(recording: Recording, features: Features) -> tuple[Floats, Floats]:
    """The centres in seconds and the frames of a whole recording."""
    front_end = features.build()
    with recording.open() as audio:
        frames = np.concatenate([rows.values for rows in rows_of_audio(audio, front_end)])
    return front_end.times(len(frames)), frames


def frames_around(
    recording: Recording, features: Features, start: float, end: float
) -> tuple[Floats, Floats]:
    """The centres in seconds and the frames of a span, with some sound on either side.

    They lie at the same times as the frames of the whole recording.
    """
    front_end = features.build()
    first = front_end.hop * max(0, int((start - _LEAD_SECONDS) / front_end.hop))
    with recording.open() as audio:
        if front_end.prefers_one_channel:
            audio.channel = clearest_channel(audio)
        samples = audio.read(round(first * audio.rate), round((end + _TAIL_SECONDS) * audio.rate))
        stream = RowStream(front_end, audio.rate)
    frames = np.concatenate([stream.push(samples).values, stream.finish().values])
    return first + front_end.times(len(frames)), frames


def corrected_rows(
    rows: Floats,
    recording: Recording,
    tokens: Tier,
    features: Features,
    pooling: Pooling,
    by_speaker: Mapping[str, Features],
) -> Floats:
    """The (tokens, features) rows with the tokens' corrections.

    A rejected token loses all of its values. A typed value counts only where the token is measured
    at the point for which it was typed.
    """
    if not tokens.corrections or not features.build().detail_settings:
        return rows
    rows = np.array(rows)
    names = features.build().names
    for index, correction in tokens.corrections.items():
        if correction.rejected:
            rows[index] = np.nan
            continue
        points = rows[index, : pooling.count * len(names)].reshape(pooling.count, len(names))
        if correction.ceiling is not None:
            token = tokens.take(np.array([index]))
            own = by_speaker.get(speaker_at(recording, token), features)
            fixed = own.with_settings({CEILING: correction.ceiling})
            times, frames = frames_around(recording, fixed, token.starts[0], token.ends[0])
            remeasured = pooling.pool(frames, times, token.starts, token.ends)
            columns = [name in OF_FORMANT_ANALYSIS for name in names]
            points[:, columns] = remeasured.reshape(points.shape)[:, columns]
        _put_typed_values(points, names, pooling, correction)
    return rows


def correction_columns(tokens: Iterable[Tier], pooling: Pooling) -> dict[str, Column]:
    """What was corrected in each token of these tiers, and the notes; none if nothing was."""
    corrections = [tier.corrections.get(index) for tier in tokens for index in range(len(tier))]
    if not any(corrections):
        return {}
    return {
        CORRECTION: Column.of(_mark(one, pooling) if one else "" for one in corrections),
        CORRECTION_NOTE: Column.of(one.note if one else "" for one in corrections),
    }


def rejected_rows(data: Dataset) -> Mask:
    """Which rows are tokens that the user has rejected."""
    if data.blank is None or data.corpus is None or CORRECTION not in data.columns:
        return np.zeros(len(data), dtype=bool)
    return data.blank & data.columns[CORRECTION].among([REJECTED])


def _mark(correction: TokenCorrection, pooling: Pooling) -> str:
    """Such as "rejected", "ceiling" or "f2_3"."""
    if correction.rejected:
        return REJECTED
    marks = [] if correction.ceiling is None else [CEILING]
    for value in correction.values:
        point = pooling.point_at(value.position)
        if point is None:
            marks.append(f"{value.name} at {value.position:.0%} (not applied)")
        else:
            marks.append(pooling.names((value.name,))[point])
    return ", ".join(marks)


def speaker_at(recording: Recording, token: Tier) -> str:
    """Who says the one token in that tier."""
    if token.speakers:
        return token.speakers[0]
    turns = recording.speaker_tier
    if token.speaker or turns is None:
        return token.speaker or recording.speaker
    return (*turns.labels, "")[int(turns.at((token.starts + token.ends) / 2)[0])]


def _put_typed_values(
    points: Floats, names: Sequence[str], pooling: Pooling, correction: TokenCorrection
) -> None:
    """Write the values into the (points, columns) array."""
    for value in correction.values:
        point = pooling.point_at(value.position)
        if value.name in names and point is not None:
            points[point, names.index(value.name)] = value.hertz
            bandwidth = "b" + value.name[1:]
            if bandwidth in names:  # It was that of the resonance that has been replaced.
                points[point, names.index(bandwidth)] = np.nan
