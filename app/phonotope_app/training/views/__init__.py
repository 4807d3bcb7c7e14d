"""The Settings, Notes and Runs panels."""
