"""The public corpora and the written one, as cleaned examples in fixed splits."""
