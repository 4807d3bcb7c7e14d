"""What scripts and notebooks need beyond the window: data in memory, figures and sound."""
