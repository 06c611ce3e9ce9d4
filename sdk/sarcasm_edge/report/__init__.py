"""The HTML report: a run's figures, and its texts to search, in one file."""

from sarcasm_edge.report.layout import About, render

__all__ = ["About", "render"]
