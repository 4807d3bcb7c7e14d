"""Tells whether a generated tier, such as `spread`, has been corrected since it was exported.

A project makes such a tier again after each answer, so the two differ in any case. Each exported
version is therefore noted. It is noted under the recording's sound, and not under the file, which
may be corrected in another folder and copied back.
"""

from collections.abc import Mapping

from msgspec import msgpack

from phonotope.base.outputs import keep_remark, remark_on
from phonotope.data.corpus.model_names import other_aligned_name, plain_name
from phonotope.data.corpus.recordings import Tier
from phonotope.data.corpus.tier_times import portable_digest


def note_generated_tiers(sound: str, tiers: Mapping[str, Tier]) -> None:
    """Call this after exporting the tiers of the recording that has this `Recording.sound`."""
    for name, tier in tiers.items():
        if _may_be_generated(name, tier) and not tier.corrected:
            versions = _exported_versions(sound, name) | {portable_digest("", tier)}
            keep_remark(_subject(sound, name), msgpack.encode(versions))


def is_corrected_in_file(sound: str, name: str, tier: Tier) -> bool:
    """Whether a label file's tier differs from all the versions that this machine has exported."""
    versions = _exported_versions(sound, name) if _may_be_generated(name, tier) else set()
    return bool(versions) and portable_digest("", tier) not in versions


def _may_be_generated(name: str, tier: Tier) -> bool:
    is_aligned = other_aligned_name(plain_name(name)) is not None
    return tier.origin == "model" and len(tier) > 0 and not is_aligned


def _exported_versions(sound: str, name: str) -> set[bytes]:
    remark = remark_on(_subject(sound, name))
    return msgpack.decode(remark, type=set[bytes]) if remark else set()


def _subject(sound: str, name: str) -> str:
    return f"tier {plain_name(name)!a} of {sound}"
