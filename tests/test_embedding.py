"""The detector inside other people's programs."""

import asyncio
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sarcasm_edge import Detector

EXAMPLES = Path(__file__).parent.parent / "examples"


def python(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_imports_stay_light():
    loaded = python("""
        import sys
        from sarcasm_edge import Detector
        Detector(strategy="symbolic").explain("Oh great.")
        print(*sys.modules)
        Detector(strategy="neural").explain("Oh great.")
        print(*sys.modules)
    """).stdout.splitlines()
    symbolic, neural = (set(line.split()) for line in loaded)
    assert not symbolic & {"onnxruntime", "numpy", "tokenizers", "click"}
    assert "onnxruntime" in neural
    assert not neural & {"torch", "transformers", "sklearn", "scipy", "huggingface_hub", "sarcasm_export"}


@pytest.mark.parametrize("entry", ["sarcasm_edge", "sarcasm_export"])
def test_telemetry_is_off_before_onnxruntime_is_imported(entry):
    code = f"""
        import os, sys
        def watch(event, details):
            if event == "import" and details[0] == "onnxruntime":
                print(os.environ.get("ORT_DISABLE_TELEMETRY"))
        sys.addaudithook(watch)
        import {entry}, onnxruntime
    """
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert set(python(code, env=environment).stdout.split()) == {"1"}


def test_classifying_opens_no_socket_writes_no_file_and_needs_no_stdout(tmp_path):
    code = """
        import os, sys
        def watch(event, details):
            writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
            if writes or event.startswith("socket.") or event == "os.mkdir":
                os._exit(3)
        sys.addaudithook(watch)
        sys.stdout = sys.stderr = None
        from sarcasm_edge import Detector
        with Detector() as detector:
            detector.warmup()
            assert len(list(detector.classify_many(["Oh great, more rain."] * 40))) == 40
    """
    homes = dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME"], str(tmp_path))
    done = python(code, cwd=tmp_path, env={**homes, "PYTHONDONTWRITEBYTECODE": "1"})
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("", "", [])


def test_threads_and_asyncio_share_one_detector(detector, texts):
    expected = [detector.classify(text) for text in texts[:48]]
    with Detector() as shared, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared.classify, texts[:48])) == expected
        assert list(pool.map(lambda _: list(shared.classify_many(texts[:48])), range(3))) == [expected] * 3

        async def gather():
            return await asyncio.gather(*(asyncio.to_thread(shared.classify, text) for text in texts[:48]))

        assert asyncio.run(gather()) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
def test_a_forked_child_classifies_learns_and_exits(tmp_path):
    code = """
        import os, sys
        from sarcasm_edge import Detector
        detector = Detector(strategy="neural", threads=2, memory=sys.argv[1])
        texts = [f"Oh great, delay number {n}." for n in range(30)]
        expected = list(detector.classify_many(texts))
        if not os.fork():
            assert list(detector.classify_many(texts)) == expected
            detector.learn("from the child")
            detector.close()
            sys.exit(0)
        assert os.wait()[1] == 0
        print(detector.classify("from the child").stage)
    """
    assert python(code, tmp_path / "memory.db").stdout == "memory\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
def test_a_fork_waits_for_another_threads_write(tmp_path):
    code = """
        import os, sys, threading, time
        from sarcasm_edge import Detector
        from sarcasm_runtime.memory import store
        store._BUSY_SECONDS = 1
        detector = Detector(strategy="symbolic", memory=sys.argv[1])
        writing = threading.Event()
        def write():
            with detector._engine.memory._store.writing():
                writing.set()
                time.sleep(0.3)
        threading.Thread(target=write).start()
        writing.wait()
        if not os.fork():
            detector.learn("from the child")
            os._exit(0)
        assert os.wait()[1] == 0
        print(detector.classify("from the child").stage)
    """
    assert python(code, tmp_path / "memory.db").stdout == "memory\n"


def test_a_read_only_bundle_under_a_non_ascii_path(small_copy, tmp_path):
    folder = Path(shutil.copytree(small_copy, tmp_path / "données 模型"))
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)
    verdicts = [
        Detector(bundle=each, strategy="neural").explain("Oh great.") for each in (folder, small_copy)
    ]
    folder.chmod(0o755)
    assert verdicts[0] == verdicts[1]


def test_pickles_as_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = Detector(strategy="neural", threshold=0.3, memory="memory.db")
    original.learn("The usual.")
    data = pickle.dumps(original)
    monkeypatch.chdir(tmp_path.parent)
    assert len(data) < 1000
    texts = ["The usual.", "What a day."]
    assert list(pickle.loads(data).classify_many(texts)) == list(original.classify_many(texts))


def test_a_pickle_keeps_the_bundle_that_the_environment_named(small_copy, monkeypatch):
    monkeypatch.setenv("SARCASM_BUNDLE", str(small_copy))
    data = pickle.dumps(Detector())
    monkeypatch.delenv("SARCASM_BUNDLE")
    assert pickle.loads(data).model_version == "tiny-4dca3158"


def test_the_dask_example_matches_one_process(detector, texts, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(texts), encoding="utf-8")
    command = [sys.executable, EXAMPLES / "dask_job.py", tmp_path / "texts.txt"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    assert done.stdout.splitlines() == [f"{v.label}\t{v.score:.6f}" for v in detector.classify_many(texts)]
