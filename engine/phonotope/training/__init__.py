"""From a RunSpec to a Model: the split, the scaling and the runner."""
