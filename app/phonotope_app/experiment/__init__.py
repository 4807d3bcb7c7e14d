"""Runs the experiment of a plugin, and writes its report."""
