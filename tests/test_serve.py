import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sarcasm_edge import Detector, server
from sarcasm_edge.cli import main
from sarcasm_edge.server import Server

EXAMPLES = Path(__file__).parent.parent / "examples"
COMMAND = [sys.executable, str(EXAMPLES / "sidecar.py")]
FLAGGED = "😂 é \ud83d What a wonderful surprise /s"


def request(method, identifier=1, **params):
    return json.dumps({"jsonrpc": "2.0", "id": identifier, "method": method, "params": params})


def answers(detector, *lines):
    sent, received = [line if isinstance(line, bytes) else line.encode() for line in lines], io.BytesIO()
    Server(detector).run(io.BytesIO(b"\n".join(sent)), received)
    return [json.loads(line) for line in received.getvalue().decode("ascii").splitlines()]


def test_results_are_the_detectors_own(detector):
    text = "Wow, great hotel,\u2028the shower was broken."
    found = answers(
        detector,
        "\ufeff" + request("classify", "a", text=text) + "\r",
        "",
        request("explain", 0, text=text),
        json.dumps({"jsonrpc": "2.0", "id": None, "method": "compare", "params": [text, "Hello."]}),
    )
    expected = {
        "a": detector.classify(text),
        0: detector.explain(text),
        None: detector.compare(text, "Hello."),
    }
    assert found == [{"jsonrpc": "2.0", "id": key, "result": x.to_dict()} for key, x in expected.items()]


def test_a_batch_is_answered_as_one_and_a_notification_not_at_all(tmp_path):
    learn = json.dumps({"jsonrpc": "2.0", "method": "learn", "params": {"text": "Fine.", "sarcastic": True}})
    batch = ",".join([request("classify", text="Fine."), learn, "7", request("forget", 2, text="Fine.")])
    with Detector(strategy="symbolic", memory=tmp_path / "memory.db") as detector:
        ((verdict, refusal, forgot),) = answers(detector, learn, f"[{learn}]", f"[{batch}]")
    assert (verdict["result"]["stage"], refusal["error"]["code"], forgot["result"]) == (
        "memory",
        -32600,
        True,
    )


@pytest.mark.parametrize(
    ("line", "code", "identifier", "cause"),
    [
        ("{not json", -32700, None, "not JSON"),
        (b'"caf\xe9"', -32700, None, "UTF-8"),
        pytest.param("[" * 100_000, -32700, None, "not JSON", id="nested"),
        ('{"jsonrpc":"2.0","id":1e999,"method":"classify"}', -32700, None, "finite"),
        ("[]", -32600, None, "object"),
        ('{"id":3,"method":"classify"}', -32600, 3, "jsonrpc"),
        ('{"jsonrpc":"2.0","id":{},"method":"classify"}', -32600, None, "id"),
        ('{"jsonrpc":"2.0","id":3,"method":"classify","params":"hi"}', -32600, 3, "params"),
        (request("close"), -32601, 1, "use classify"),
        (request("classify"), -32602, 1, "'text'"),
        (request("classify", text="Hi.", txet="Hi."), -32602, 1, "txet"),
        (request("classify", text=None), -32602, 1, "must be a str"),
        (request("learn", text="Hi."), -32000, 1, "memory file"),
    ],
)
def test_a_bad_line_gets_an_error_and_the_next_its_answer(detector, line, code, identifier, cause):
    failure, success = answers(detector, line, request("classify", 2, text=FLAGGED))
    assert (failure["id"], failure["error"]["code"]) == (identifier, code)
    assert cause in failure["error"]["message"]
    assert (success["id"], success["result"]["label"]) == (2, "sarcastic")


def test_a_line_over_the_limit_gets_one_error(detector, monkeypatch):
    fits = request("classify", text=FLAGGED)
    monkeypatch.setattr(server, "MAX_LINE", len(fits))
    found = answers(detector, fits + " ", fits, "x" * 1000, fits)
    assert [answer.get("error", {}).get("code") for answer in found] == [-32600, None, -32600, None]


@pytest.mark.parametrize(("unit", "start"), [("codepoints", 32), ("utf16", 33), ("utf8", 38)])
def test_offsets_come_in_the_unit_asked_for(run, unit, start):
    said = run(
        main, "serve", "--strategy", "symbolic", "--offsets", unit, input=request("explain", text=FLAGGED)
    )
    (marker,) = (item for item in json.loads(said.stdout)["result"]["evidence"] if item["kind"] == "marker")
    assert (marker["start"], marker["end"]) == (start, start + 2)


def test_it_answers_while_its_input_is_open_and_exits_when_it_closes():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "serve", "--strategy", "symbolic"], text=True, **pipes) as process:
        for number in range(3):
            print(request("classify", number, text=FLAGGED), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["id"] == number
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_node_example():
    environment = os.environ | {"SARCASM_COMMAND": json.dumps(COMMAND)}
    command = ["node", "--test", EXAMPLES / "node" / "sarcasm.test.mjs"]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stdout
