"""What the window shows and does, without Qt. Views subscribe to its events."""
