"""The built wheel, with base requirements alone, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("sdk", "runtime", "export", "bench")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs commands of a fresh environment that was filled from a wheel folder, with no index."""
    home = tmp_path_factory.mktemp("wheel")
    source, wheels, environment = home / "source", home / "wheels", home / "entorno é"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, source)
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*command, status=0):
        done = subprocess.run(list(map(str, command)), cwd=home, env=clean, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    call(sys.executable, "-m", "pip", "wheel", "--only-binary", ":all:", "--wheel-dir", wheels, source)
    call(sys.executable, "-m", "venv", environment)
    scripts = environment / ("Scripts" if sys.platform == "win32" else "bin")
    call(
        scripts / "python",
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-compile",
        "--find-links",
        wheels,
        "sarcasm-edge",
    )

    def run(program, *arguments, status=0):
        return call(scripts / program, *arguments, status=status)

    run.wheel = next(wheels.glob("sarcasm_edge-*.whl"))
    return run


def test_the_wheel_holds_every_file_of_every_package(installed):
    with zipfile.ZipFile(installed.wheel) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    found = [(ROOT / top, path) for top in FOLDERS for path in (ROOT / top).glob("sarcasm_*/**/*")]
    sources = {p.relative_to(top).as_posix() for top, p in found if p.is_file() and p.suffix != ".pyc"}
    assert packed == {name for name in sources if ".egg-info/" not in name}


def test_it_classifies_without_pytorch(installed, detector):
    assert "torch" not in installed("python", "-m", "pip", "list").stdout
    text = "Oh good, the lift is broken again."
    record = json.loads(installed("sarcasm", "classify", text, "--format", "jsonl").stdout)
    assert record["score"] == pytest.approx(detector.classify(text).score, abs=0.01)
    assert (
        json.loads(installed("sarcasm", "doctor", "--format", "json").stdout)["runtime"]["index"] == "exact"
    )


def test_latency_calibrate_and_quick_training_run_on_the_base_install(installed, triples, tmp_path):
    assert "p99_ms" in installed("sarcasm-bench", "latency", "--texts", 10, "--rounds", 1).stdout
    (tmp_path / "own.json").write_text(
        json.dumps([{"text": x.text, "label": x.label} for x in triples[:120]])
    )
    for command in (["calibrate"], ["train", "--quick"]):
        installed("sarcasm-export", *command, tmp_path / "own.json", "--output", tmp_path / command[0])
        assert (
            "sincere" in installed("sarcasm", "classify", "Hello.", "--bundle", tmp_path / command[0]).stdout
        )


def test_a_command_that_needs_an_extra_names_it(installed):
    assert '".[export]"' in installed("sarcasm-export", "build", "default", status=1).stderr
    assert '".[bench]"' in installed("sarcasm-bench", "accuracy", status=1).stderr
