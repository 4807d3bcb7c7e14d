"""The rows behind a selection, as a table to sort, filter and relabel."""
