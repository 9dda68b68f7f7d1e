"""Model checks, comparisons, plots and the report."""
