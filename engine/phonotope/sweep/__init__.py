"""A grid of parameters and seeds, ranked on validation data."""
