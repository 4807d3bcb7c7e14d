"""Recordings with their speakers, their tiers and the user's changes to them."""
