"""Redraw docs/report.png from examples/tickets.csv: python docs/report_picture.py

It needs the dev extra, and Chromium on PATH.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from sarcasm_edge.cli import main

DOCS = Path(__file__).resolve().parent

if not (chromium := shutil.which("chromium")):
    sys.exit("there is no chromium on PATH")
with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    source, report = DOCS.parent / "examples" / "tickets.csv", Path(folder) / "report.html"
    main(["classify", f"--input={source}", f"--output={report}", "--group-by=team"], standalone_mode=False)
    page = playwright.chromium.launch(executable_path=chromium).new_page(
        viewport={"width": 1280, "height": 1000}
    )
    page.goto(report.as_uri())
    page.screenshot(path=DOCS / "report.png")
