"""A bundle's manifest and its fitted constants."""
