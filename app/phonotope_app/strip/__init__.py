"""The speech strip: one recording with its tiers, to hear and to label."""
