"""Normalising a text, and cutting it into words and passages."""
