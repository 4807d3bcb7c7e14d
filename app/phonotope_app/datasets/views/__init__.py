"""The Data panel with its dialogs, and the Columns and Paint tabs."""
