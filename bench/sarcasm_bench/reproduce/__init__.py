"""The published methods, run as their authors describe them."""
