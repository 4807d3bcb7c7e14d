"""Work on several runs: comparisons, sweeps and reproduction."""
