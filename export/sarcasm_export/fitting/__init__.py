"""Fit the parts of a bundle that are not networks."""
