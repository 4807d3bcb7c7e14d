"""Numerical methods that several plugins share."""
