"""Methods side by side on one split, with intervals and a paired test."""
