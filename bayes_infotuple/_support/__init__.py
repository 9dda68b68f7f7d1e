"""Small helpers that know nothing of rankings or models."""
