"""Stored corrections, and the search for the nearest."""
