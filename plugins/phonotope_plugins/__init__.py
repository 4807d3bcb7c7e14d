"""Every built-in, registered as an outside plugin would be."""
