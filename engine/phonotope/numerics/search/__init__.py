"""Searches for the nearest prototypes of rows, once or in every iteration of training."""
