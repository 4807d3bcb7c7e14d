"""The manual as a searchable site, which is built on the user's machine and needs no network."""
