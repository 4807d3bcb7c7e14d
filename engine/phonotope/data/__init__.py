"""Recordings, tables and features."""
