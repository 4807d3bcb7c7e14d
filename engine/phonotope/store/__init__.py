"""Files that hold models and projects."""
