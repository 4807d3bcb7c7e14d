"""Sound in and out, and a model that listens as it comes."""
