"""From a table's columns to feature rows."""
