"""The built-in charts."""

from typing import Any

from phonotope.plugin import Chart

_MAP = ("lattice", "prototypes")
_PCA = ("mean", "components")


def _chart(title: str, target: str, *needs: str, **fields: Any) -> Chart:
    """`target` and `applies` are relative to this package."""
    if "applies" in fields:
        fields["applies"] = f"{__name__}.{fields['applies']}"
    name = title.lower().replace(" ", "-")
    return Chart(name=name, title=title, target=f"{__name__}.{target}", needs=needs, **fields)


PLUGINS = (
    _chart("Neighbourhood", "maps:neighbourhood", *_MAP, "pulls", tab="Map", priority=2),
    _chart("Names", "maps:row_names", *_MAP, tab="Map", applies="maps:has_names", priority=1),
    _chart(
        "Contour map",
        "contours:contour_map",
        *_MAP,
        tab="Map",
        applies="contours:has_contour_prototypes",
        priority=1,
    ),
    _chart("U-matrix", "maps:u_matrix", *_MAP, tab="Map", live_priority=1),
    _chart("Hits", "maps:hits", *_MAP, "data", tab="Map"),
    _chart("Classes", "maps:classes", *_MAP, "classes", tab="Map", live_priority=2),
    _chart("Class shares", "maps:class_fractions", *_MAP, "data", "classes", tab="Map"),
    _chart("Component planes", "maps:component_planes", *_MAP, tab="Map"),
    _chart("Clusters", "maps:clusters", *_MAP, "unit_clusters", tab="Map"),
    _chart(
        "Concept space",
        "documents:concept_space",
        "documents",
        "document_labels",
        live_priority=3,
        subject="Languages",
    ),
    _chart("Bigrams", "documents:bigrams", "bigrams", subject="Languages"),
    _chart(
        "Principal axes",
        "components:principal_axes",
        *(*_PCA, "variances", "data"),
        applies="components:has_two_features",
    ),
    _chart("Loadings", "components:loadings", *_PCA),
    _chart("Scree", "components:scree", "variances"),
    _chart("Projection", "components:projection", *_PCA, "data"),
    _chart("Reconstruction", "components:reconstruction", *_PCA, "data"),
    _chart("Cells", "codebook:cells", applies="codebook:has_points", live_priority=0),
    _chart(
        "Vowel chart",
        "vowels:vowel_chart",
        applies="vowels:has_formants",
        subject="Vowel chart",
        live_priority=-1,
    ),
    _chart(
        "Vowel overlap",
        "overlap:vowel_overlap",
        applies="overlap:has_vowel_tokens",
        subject="Vowel overlap",
    ),
    _chart(
        "Prototype contours",
        "contours:prototype_contours",
        "prototypes",
        applies="contours:has_few_contour_prototypes",
        subject="Contours",
        priority=2,
    ),
    _chart(
        "Mean contours",
        "contours:mean_contours",
        applies="contours:has_contours",
        subject="Contours",
        priority=1,
    ),
    _chart("Choice of K", "sizes:choice_of_k", applies="sizes:has_choice"),
    _chart("Distortion by bits", "sizes:distortion_by_bits", "bits", "distortions"),
    _chart("Errors by stage", "scores:by_stage", tab="Scores", applies="scores:has_stages"),
    _chart("Confusion", "scores:confusion", tab="Scores", applies="scores:has_confusion"),
    _chart("Accuracy by class", "scores:by_class", tab="Scores", applies="scores:has_confusion"),
    _chart("Accuracy by speaker", "scores:by_speaker", tab="Scores", applies="scores:has_speakers"),
    _chart("Curse of dimensionality", "dimension:distances", tab="Lessons"),
    _chart("Edge length", "dimension:edge_length", tab="Lessons"),
    _chart("Sphere and cube", "dimension:sphere_and_cube", tab="Lessons"),
)
