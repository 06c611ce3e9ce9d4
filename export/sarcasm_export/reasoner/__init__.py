"""Export a reasoner: a decoder, its prompt, and the classifier's gradient."""
