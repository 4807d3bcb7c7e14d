"""Sets up the next run, and lists the runs that were trained."""
