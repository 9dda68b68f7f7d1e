"""Neighbourhood gerrymandering: a Mahalanobis metric learned from class labels."""
