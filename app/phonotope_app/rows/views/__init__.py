"""The Rows tab and its dialog."""
