"""The first step of a vowel study: from labelled speech to a vowel chart, with no training."""

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.data.rows.dataset import BROAD_CLASS
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.state import FORMANTS

VOWEL_CHART = "Vowel chart"


def measure_vowels(workspace: Workspace) -> None:
    """Make each row a vowel with its formants. The next run, and exports, use the same rows."""
    data, settings = workspace.data, workspace.settings
    tier = data.opened.vowel_tier

    def show() -> None:
        workspace.runs.choose(None)
        if settings.method.pipeline or settings.method.pool:  # It would make rows of its own.
            methods = registry.every(Method)
            settings.choose_method(
                next(method.name for method in methods if method.group == "Maps")
            )
        # Or training would put the level-normalised intensity in place of the measured one.
        as_recorded = registry.find(FrontEndKind, FORMANTS).measuring_settings
        if settings.features == FORMANTS:
            chosen = settings.feature_settings
        else:
            chosen = {}
        settings.edit(
            "measuring of the vowels",
            measuring=True,
            features=FORMANTS,
            feature_settings={**as_recorded, **chosen},
            run_fields={**settings.run_fields, "per": "segment"},
            where={BROAD_CLASS: ("vowel",)},
        )
        if BROAD_CLASS not in data.opened.groups:  # The phones are in a tier of another name.
            assert data.corpus is not None and tier is not None
            vowels = data.corpus.phone_inventory(tier).vowels
            data.filters.leave_out("classes", frozenset(data.opened.classes) - set(vowels))
        workspace.layout.show_side_page("Settings")
        workspace.layout.show_chart("Codebook", VOWEL_CHART)

    chosen_phones = data.label is not None and data.label.partition("-")[0] == "phones"
    if not chosen_phones and workspace.label() != tier:
        data.correct("choice of label", label=tier)
    data.when_open(show)
