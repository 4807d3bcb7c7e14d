"""The widgets of the speech strip."""
