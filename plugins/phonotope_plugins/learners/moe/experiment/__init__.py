"""The paper's experiment, on any labelled data."""
