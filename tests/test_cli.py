import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from sarcasm_edge import progress
from sarcasm_edge.cli import main
from sarcasm_export import own_data
from sarcasm_export.cli import main as export
from sarcasm_runtime.judging.strategies import STRATEGIES

COMMAND = [sys.executable, "-c", "from sarcasm_edge.cli import main; main()"]
FILES = Path(__file__).parent / "fixtures" / "files"
SYMBOLIC = ["--strategy", "symbolic"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and inherited descriptors")
FLAGGED = "What a wonderful surprise /s"


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def on_terminal(*arguments, stream="stdout", **environment):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([*COMMAND, *arguments], **{stream: theirs}, env=inherited | environment, check=True)
    shown = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    return shown


def test_arguments_standard_input_and_files_agree(run, detector, tmp_path):
    texts = [FLAGGED, "", "See you at five."]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    expected = [{**detector.classify(text).to_dict(), "text": text} for text in texts]
    assert records(run(main, "classify", "--format", "jsonl", *texts)) == expected
    assert records(run(main, "classify", "--format", "jsonl", input="\n".join(texts))) == expected
    assert records(run(main, "classify", "--format", "jsonl", "--input", tmp_path / "in.txt")) == expected


def test_the_table_keeps_control_characters_as_text(run):
    header, row = run(main, "classify", "a\x1b[2Jb\nc /s").stdout.splitlines()
    assert header.split() == ["LABEL", "SCORE", "STAGE", "TEXT"]
    assert row.endswith(r"a\x1b[2Jb\nc /s")


def test_a_spreadsheet_keeps_its_rows_and_gains_verdicts(run, tmp_path):
    (tmp_path / "in.csv").write_text(f"id;Text\n007;{FLAGGED}\n008;\n009;=1+1\n", encoding="utf-16")
    run(main, "classify", "--input", tmp_path / "in.csv", "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == ["007", "008", "009"]
    assert [row["label"] for row in rows[:2]] == ["sarcastic", "unsure"]
    assert not rows[2]["Text"].startswith("=")


@pytest.mark.parametrize("name", ["in.txt", "in.csv", "in.html"])
def test_output_never_replaces_the_input(run, tmp_path, name):
    (tmp_path / name).write_text("text\nhello\n")
    run(main, "classify", "--input", tmp_path / name, "--output", tmp_path / name, status=1)
    assert (tmp_path / name).read_text() == "text\nhello\n"


def test_explain_is_coloured_on_a_terminal_only(run):
    text = "Wow, great hotel\x07, the shower was broken."
    piped = run(main, "explain", text).stdout
    assert piped.startswith(r"Wow, great hotel\x07, the shower was broken.")
    assert all(word in piped for word in ("Verdict", "Route", "Sentence", "Cues", "Tags"))
    assert "\x1b[" in on_terminal("explain", text)
    assert on_terminal("explain", text, NO_COLOR="1").splitlines() == piped.splitlines()


def test_progress_shows_on_a_terminal(tmp_path):
    (tmp_path / "in.txt").write_text("hello\n" * 50)
    arguments = ["classify", "--input", tmp_path / "in.txt", "--output", tmp_path / "out.csv"]
    assert "100%" in on_terminal(*arguments, stream="stderr")


def test_a_log_gets_a_line_of_progress_now_and_then(monkeypatch, capsys):
    clock = iter(range(0, 1000, 8))
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    assert "".join(progress.shown("abcdefgh", "Classifying", lambda done: done / 10)) == "abcdefgh"
    assert capsys.readouterr().err == "Classifying: 3 so far, 30%\nClassifying: 6 so far, 60%\n"


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "html", "txt"])
def test_a_run_with_an_output_ends_with_its_summary(run, tmp_path, suffix):
    output = tmp_path / f"out.{suffix}"
    said = run(main, "classify", FLAGGED, "", "See you at five.", "--output", output).stderr
    assert said == f"Wrote {output}: 3 texts, 1 sarcastic (50.0% of those judged), 1 sincere, 1 unsure.\n"


def test_explain_names_the_threshold_and_speaks_plainly(run):
    shown = run(main, "explain", FLAGGED, "--threshold", 0.6).stdout
    assert "the threshold for sarcastic is 0.60" in shown
    assert "/s  (the writer's own tag)" in shown
    shown = run(main, "explain", "Wow, great hotel, the shower was broken.", "--strategy", "neural").stdout
    assert "the main model" in shown and "positive wording: " in shown
    assert not any(term in shown for term in ("POS", "NEG", "gamma", "head"))
    assert "not in the model's language" in run(main, "explain", "Спасибо за быстрый ответ").stdout


@pytest.mark.parametrize("command", sorted(main.commands.keys() - {"doctor"}))
def test_help_has_an_example_and_describes_each_strategy(run, command):
    lines = [line.split() for line in run(main, command, "--help").stdout.splitlines()]
    assert any(f"sarcasm {command}" in " ".join(line) for line in lines[lines.index(["Examples:"]) :])
    assert {line[0] for line in lines[lines.index(["Strategies:"]) :] if len(line) > 4} >= set(STRATEGIES)


def test_compare(run):
    assert records(run(main, "compare", "See you at five.", FLAGGED, "--format", "json"))[0]["choice"] == 1
    assert "The first is" in run(main, "compare", FLAGGED, "See you at five.").stdout


def test_learn_and_forget(run, tmp_path):
    memory = ["--memory", tmp_path / "memory.db"]
    (tmp_path / "fixes.csv").write_text("text,label\nSee you at five.,yes\nRight on time.,no\n")
    run(main, "learn", FLAGGED, "--sincere", *memory)
    run(main, "learn", "--input", tmp_path / "fixes.csv", *memory)

    def verdicts():
        found = records(run(main, "classify", FLAGGED, "See you at five.", "--format", "jsonl", *memory))
        return [(record["label"], record["stage"] == "memory") for record in found]

    assert verdicts() == [("sincere", True), ("sarcastic", True)]
    assert "2 of 2" in run(main, "forget", "--input", tmp_path / "fixes.csv", *memory).stderr
    assert verdicts() == [("sincere", True), ("sincere", False)]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "jsonl"])
def test_it_learns_from_its_own_output(run, tmp_path, suffix):
    source, results = tmp_path / "in.csv", tmp_path / f"out.{suffix}"
    source.write_bytes((FILES / "roundtrip-apostrophe.csv").read_bytes() + b"3,\n")
    memory = [*SYMBOLIC, "--memory", tmp_path / "memory.db"]
    run(main, "classify", "--input", source, "--output", results, *SYMBOLIC)
    for forgotten in (FILES / "roundtrip-apostrophe.csv", results):
        said = run(main, "learn", "--input", results, *memory).stderr
        assert said.endswith("Skipped 1 row labelled unsure.\nLearned 2.\n")
        (record,) = records(
            run(main, "classify", "--format", "jsonl", *memory, "--", "- great service as ever")
        )
        assert record["stage"] == "memory"
        assert "Forgot 2 of 2" in run(main, "forget", "--input", forgotten, *memory).stderr


def test_calibrate_and_train_read_results_in_a_named_encoding(run, small_copy, tmp_path):
    lines = [f"'- Łódź day {n},{label}" for n, label in enumerate(["sincere", "sarcastic"] * 20 + ["unsure"])]
    path = tmp_path / "in.csv"
    path.write_bytes("\n".join(["text,label", *lines]).encode("cp1257"))
    flags = ["--encoding", "cp1257", "--bundle", small_copy, "--output", tmp_path / "out"]
    assert "Skipped 1 row" in run(export, "calibrate", path, *flags).stderr
    assert "- Łódź day 0" in {item.text for item in own_data.read(path, encoding="cp1257")}


def test_forget_finds_a_text_that_was_learned_with_its_guard(run, tmp_path):
    memory = [*SYMBOLIC, "--memory", tmp_path / "memory.db"]
    run(main, "learn", "'- great service as ever", "--sarcastic", *memory)
    assert "1 of 2" in run(main, "forget", "--input", FILES / "roundtrip-apostrophe.csv", *memory).stderr


def test_a_file_is_learned_whole_or_not_at_all(run, tmp_path):
    memory = [*SYMBOLIC, "--memory", tmp_path / "memory.db"]
    (tmp_path / "in.csv").write_text("text,label\n" + "Right on time.,1\n" * 600 + "x" * 100_001 + ",0\n")
    run(main, "learn", "--input", tmp_path / "in.csv", *memory, status=1)
    assert "0 of 1" in run(main, "forget", "Right on time.", *memory).stderr


def test_the_formula_guard_and_its_switch(run):
    def first(name, *flags):
        arguments = ["classify", "--input", FILES / name, "--format", "csv", *SYMBOLIC, *flags]
        return run(main, *arguments).stdout.splitlines()[1]

    assert first("roundtrip-apostrophe.csv").startswith("1,'@shop")
    assert first("roundtrip-apostrophe.csv", "--no-formula-guard").startswith("1,@shop")
    assert first("semicolon-formula.txt").startswith('"x;=1+1",')


def test_escape_codes_are_shown_on_a_terminal_and_kept_in_a_file(run):
    arguments = ["classify", "--input", FILES / "escape-codes-csv-on-terminal.jsonl", *SYMBOLIC, "--format"]
    assert r"hi \x1b]0;title\x07 there" in on_terminal(*arguments, "csv")
    assert "hi \x1b]0;title\x07 there" in run(main, *arguments, "csv").stdout
    for style in ("tsv", "jsonl", "html"):
        assert "\x9b" not in on_terminal("classify", "a\x9b2J", *SYMBOLIC, "--format", style)


@pytest.mark.parametrize("flags", [[], ["--encoding", "windows-1251"]])
def test_a_russian_file_is_read_as_russian(run, flags):
    found = records(
        run(main, "classify", "--input", FILES / "cp1251.csv", "--format", "jsonl", *SYMBOLIC, *flags)
    )
    assert (found[0]["text"], found[0]["reason"]) == ("Отлично опять всё сломалось", "unsupported_language")


@pytest.mark.parametrize("name", ["out.pdf", "out.XLS", "out.xml"])
def test_a_format_that_is_not_written_is_refused(run, tmp_path, name):
    assert "cannot write" in run(main, "classify", "hi", "--output", tmp_path / name, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_likely_slips_get_a_word_on_stderr(run, tmp_path):
    assert "use --input" in run(main, "classify", FILES / "cp1251.csv", *SYMBOLIC).stderr
    arguments = ["classify", "a\0b", "x" * 5000, *SYMBOLIC, "--memory", tmp_path / "typo.db"]
    assert "a new, empty memory" in run(main, *arguments).stderr
    assert run(main, *arguments).stderr == ""


def test_a_piped_table_is_utf8_in_any_locale():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    sent = "café 🙄".encode()
    done = subprocess.run([*COMMAND, "classify", *SYMBOLIC], input=sent, capture_output=True, env=environment)
    assert done.stdout.rstrip().endswith(sent)


def test_windows_leaves_a_text_as_typed(monkeypatch, capsys):
    text = "~ costs $PATH"
    arguments = ["sarcasm", "classify", text, "--format", "jsonl", *SYMBOLIC]
    monkeypatch.setattr(sys, "argv", arguments)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    main(standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["text"] == text


@posix
def test_a_closed_standard_input_is_named():
    done = subprocess.run(
        ["sh", "-c", '"$@" <&-', "sh", *COMMAND, "classify"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.partition(".")[0]) == (1, "Error: standard input: is closed")


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.txt"])
def test_being_terminated_leaves_no_file(tmp_path, name):
    command = [*COMMAND, "classify", *SYMBOLIC, "--output", tmp_path / name]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        # More than a pipe holds, so this returns only once rows are being written.
        process.stdin.write((b"hello" + b" " * 9000 + b"\n") * 100)
        process.stdin.flush()
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_doctor_reports_what_runs(run, small_copy):
    (report,) = records(run(main, "doctor", "--format", "json"))
    assert report["runtime"] == {"index": "hnsw", "provider": "CPUExecutionProvider"}
    assert report["checksums"]["encoder.weights"] in run(main, "doctor").stdout
    (small_copy / "pos.json").write_text("{}")
    assert "pos.json is damaged" in run(main, "doctor", "--bundle", small_copy, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["classify", "--input", "no-such-file.csv"], 1),
        (["classify", "hello", "--bundle", "no-such-folder"], 1),
        (["classify", "hello", "--input", "both.txt"], 2),
        (["classify", "hello", "--threshold", "7"], 2),
        (["classify", "hello", "--device", "tpu"], 2),
        (["learn", "hello", "--sincere"], 2),
        (["classify", "--input", "a.csv", "--encoding", "klingon"], 2),
        (["classify", "--input", "a.csv", "--encoding", "base64"], 2),
    ],
)
def test_failures_go_to_stderr_with_their_status(run, arguments, status):
    result = run(main, *arguments, status=status)
    assert result.stdout == ""
    assert "Error" in result.stderr


@pytest.mark.parametrize("style", ["table", "jsonl", "csv"])
def test_a_closed_pipe_exits_quietly(tmp_path, style):
    (tmp_path / "in.txt").write_text("hello there\n" * 50_000)
    command = [
        *COMMAND,
        "classify",
        "--strategy",
        "symbolic",
        "--format",
        style,
        "--input",
        tmp_path / "in.txt",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
