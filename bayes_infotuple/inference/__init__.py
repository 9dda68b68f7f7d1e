"""Ways from a model and rankings to a posterior."""
