"""Labelling by ear: answering questions, checking doubtful labels and naming units."""
