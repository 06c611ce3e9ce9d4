"""The manual's examples give what it says, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from sarcasm_edge.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WORKED = [ROOT / "README.md", ROOT / "docs" / "jobs.md"]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", WORKED, ids=lambda page: page.name)
def test_python_examples_print_what_is_shown(page):
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed


@pytest.mark.parametrize("page", WORKED, ids=lambda page: page.name)
def test_commands_run_and_write_their_files(page, run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^sarcasm (.*)", "".join(blocks(page, "sh")), re.M)
    assert commands
    for words in map(shlex.split, commands):
        printed = run(main, *words).stdout
        assert Path(words[words.index("--output") + 1]).read_bytes() if "--output" in words else printed


def test_the_readmes_first_command_flags_its_text(run):
    words = shlex.split(blocks(PAGES[0], "sh")[0].rpartition("&& sarcasm ")[2])
    assert re.search(r"\bsarcastic\b", run(main, *words).stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
