"""Choosing the next queries from draws of distances."""
