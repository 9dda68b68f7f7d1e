"""Oracles, metrics, the active loop and experiments."""
