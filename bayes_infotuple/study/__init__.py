"""Live studies with people: one file, answered in a notebook, in a browser or in batches."""
