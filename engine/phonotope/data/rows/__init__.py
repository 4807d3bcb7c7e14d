"""Feature rows: frames, segments or recordings, with their labels and speakers."""
