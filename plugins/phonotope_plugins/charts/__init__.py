"""The built-in charts."""
