"""The Live tab, and the dialog that teaches a language."""
