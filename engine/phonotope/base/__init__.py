"""What every other folder builds on: array types, parameters, the plugin registry and files."""
