"""Shows and corrects the project's datasets, and makes new ones by painting."""
