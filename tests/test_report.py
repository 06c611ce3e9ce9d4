"""The run's summary, and the report page in a real browser."""

import csv
import shutil

import pytest

from sarcasm_edge import Evidence, Label, Reason, Stage, Verdict, highlights, report
from sarcasm_edge.cli import main
from sarcasm_edge.files import Row
from sarcasm_edge.judged import Judged
from sarcasm_edge.report import listing
from sarcasm_edge.summary import Rate, Summary

MARKUP = '</script><!-- <script>alert("x")</script> & <img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=120_000)


@pytest.fixture
def show(browser):
    """Opens a file. The page may raise no error, open no dialog and ask for nothing else."""
    page, events = browser.new_page(offline=True), []
    page.set_default_timeout(120_000)
    for name in ("pageerror", "console", "dialog"):
        page.on(name, lambda event: events.append(event))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert events == []


def column(page, number):
    return page.locator(f"#texts tbody td:nth-child({number})").all_text_contents()


def verdict(score):
    if score is None:
        return Verdict(Label.UNSURE, 0.5, Stage.NONE, Reason.EMPTY)
    return Verdict(Label.SARCASTIC if score >= 0.8 else Label.SINCERE, score, Stage.NEURAL)


def written(path, rows, explained=None):
    """A report on (score, team) pairs, at a threshold of 0.8."""
    summary = Summary(0.8, "team")
    results = (
        Judged(
            Row(f"text {n}", {"id": f"{n % 11}.5", "body": f"text {n}", "team": team}, n), verdict(score), {}
        )
        for n, (score, team) in enumerate(rows, 1)
    )

    def explain(row):
        ([] if explained is None else explained).append(row.number)
        return Verdict(Label.SARCASTIC, 0.9, Stage.NEURAL, evidence=(Evidence(0, 4, "text", "word", 1.0),))

    about = report.About("tickets.csv", "model-1", "cascade")
    path.write_text(report.render(summary.counting(results), summary, about, explain), encoding="utf-8")
    return path


def test_the_interval_is_wilsons():
    assert Rate("", 33, 42).interval == pytest.approx((0.641, 0.883), abs=0.001)
    assert Rate("", 0, 10).interval == pytest.approx((0, 0.278), abs=0.001)


def test_a_full_stop_is_never_given_as_the_reason():
    cues = (Evidence(5, 6, ".", "word", 3), Evidence(0, 2, "Oh", "word", 1), Evidence(3, 5, "no", "word", -2))
    found = Verdict(Label.SINCERE, 0.7, Stage.NEURAL, evidence=cues)
    assert highlights.why(found) == "Sounds sarcastic mostly because of “Oh”."


def test_groups_go_to_the_terminal_with_other_formats_and_small_ones_are_pooled(run, tmp_path):
    lines = [
        "What a wonderful surprise /s,a",
        "See you at five.,a",
        ",a",
        *(f"What a wonderful surprise /s,g{n}" for n in range(32)),
    ]
    (tmp_path / "in.csv").write_text("\n".join(["text,Team", *lines]))
    arguments = ["classify", "--input", tmp_path / "in.csv", "--format", "csv", "--group-by"]
    table = [" ".join(line.split()) for line in run(main, *arguments, "team").stderr.splitlines()[-3:]]
    assert table == [
        "a 2 1 50.0% 9.5% to 90.5%",
        "(3 more) 3 3 100.0% 43.8% to 100.0%",
        "All 34 33 97.1% 85.1% to 99.5%",
    ]
    assert "--group-by with one of: 'text', 'Team'" in run(main, *arguments, "shop", status=1).stderr
    assert "has no columns" in run(main, "classify", "--group-by", "a", input="Hello.", status=1).stderr


def test_a_reader_can_count_search_filter_and_sort(show, tmp_path):
    rows = [(0.01, "a")] * 6 + [(0.6, "a"), (0.85, "b"), (0.99, "b"), (0.02, "b"), (None, "")]
    page = show(written(tmp_path / "report.html", rows, explained := []))
    assert (
        page.inner_text(".about") == "Source: tickets.csv. Model: model-1, cascade strategy. Threshold: 0.80."
    )
    assert "2 of the 10 texts judged (20.0%)" in page.inner_text(".lead")
    assert page.locator(".card b").all_inner_texts() == ["2", "1", "7", "1"]
    assert page.locator("#histogram .count").all_text_contents() == ["7", "1", "1", "1"]
    rates = [" ".join(line.split()) for line in page.locator("#rates tr").all_inner_texts()[1:]]
    assert rates == ["b 3 2 66.7% 20.8% to 93.9%", "(blank) 0 0 - -", "a 7 0 0.0% 0.0% to 35.4%"]
    assert page.evaluate(
        "[...document.querySelectorAll('.charts section')].every(s => s.scrollWidth <= s.clientWidth)"
    )
    assert page.locator("#texts th").all_inner_texts() == ["Row", "Result", "Score", "Text", "team", "id"]
    assert (explained, column(page, 1)) == ([9, 8, 7], ["9", "8", "7"])
    assert column(page, 2) == ["Flagged", "Flagged", "Near miss"]
    assert page.locator("tbody .cue").all_inner_texts() == ["text"] * 3

    page.select_option("#show", "Everything")
    page.select_option("#group", "b")
    page.click("th >> text=id")
    assert column(page, 6) == ["8.5", "9.5", "10.5"]
    page.click("th >> text=id")
    assert column(page, 6) == ["10.5", "9.5", "8.5"]
    page.fill("#search", "9.5 TEXT")
    assert (column(page, 1), page.inner_text("#count")) == (["9"], "1 to 1 of 1")


def test_a_hundred_thousand_rows_are_shown_a_page_at_a_time(show, tmp_path):
    rows = ((0.9 if n % 100 == 0 else 0.01, f"team {n % 7}") for n in range(100_000))
    page = show(written(tmp_path / "report.html", rows, explained := []))
    assert (len(explained), page.inner_text("#count")) == (300, "1 to 50 of 1,000")
    page.select_option("#show", "Everything")
    page.click("th >> text=Text")
    page.click("#next")
    assert column(page, 1) == [str(number) for number in range(51, 101)]
    page.fill("#search", "99999")
    assert column(page, 4) == ["text 99999"]


def test_past_its_size_a_report_lists_only_what_is_worth_reading(show, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_MOST_CHARACTERS", 100)
    page = show(written(tmp_path / "report.html", [(0.01, "a")] * 9 + [(0.9, "a")]))
    page.select_option("#show", "Everything")
    assert column(page, 1) == ["10", "1", "2"]
    assert "7 other texts are counted but not listed" in page.inner_text(".legend")


def test_markup_stays_text_everywhere(run, show, tmp_path):
    with (tmp_path / "a&amp;b.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["text", "<i>team"], [f"{MARKUP} What a wonderful surprise /s", MARKUP], ["See you.", "b"]]
        )
    options = ["--group-by", "<i>team"]
    run(main, "classify", "--input", file.name, *options, "--output", tmp_path / "report.html")
    page = show(tmp_path / "report.html")
    assert page.inner_text(".said .text") == f"{MARKUP} What a wonderful surprise /s"
    assert page.inner_text(".said small") == "The writer tagged it “/s”."
    assert page.inner_text("#rates td") == column(page, 5)[0] == MARKUP
    assert "a&amp;b.csv" in page.inner_text(".about")
    assert (page.locator("img, i").count(), page.locator("script").count()) == (0, 2)


def test_a_report_on_nothing_says_so(run, show, tmp_path):
    run(main, "classify", "--output", tmp_path / "report.html", input="")
    assert "No text was judged" in show(tmp_path / "report.html").inner_text(".lead")
