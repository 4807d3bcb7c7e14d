"""Scores of a model on data, with the evidence about what it was trained on."""
