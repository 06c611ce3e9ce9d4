"""The optional language model that gives a second opinion."""
