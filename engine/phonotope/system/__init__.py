"""Files, folders, memory and logs: what the operating system provides."""
