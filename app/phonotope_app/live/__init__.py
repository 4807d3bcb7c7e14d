"""Sends speech through a model while it is spoken."""
