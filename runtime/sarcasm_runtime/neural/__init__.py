"""The encoder, and the models that read its states."""
