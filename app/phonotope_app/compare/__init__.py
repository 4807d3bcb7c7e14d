"""Compares runs, tests methods against baselines, and sweeps their parameters."""
