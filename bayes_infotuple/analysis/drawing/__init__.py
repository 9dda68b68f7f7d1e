"""The figures behind `plots`."""
