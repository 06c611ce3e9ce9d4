import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from conftest import FIXTURES
from sarcasm_edge import Detector, InputError, StoreError
from sarcasm_edge.cli import main
from sarcasm_runtime.memory import index as memory_index
from sarcasm_runtime.memory.store import Store

SMALL = FIXTURES / "bundle-v1"
TAUGHT = "The quarterly report is ready for your review."
REWORDED = "The quarterly report is now ready for you to review."
LEARNER = """
import sys
from sarcasm_edge import Detector, StoreError
detector = Detector(bundle=sys.argv[1], memory=sys.argv[2])
{setup}
try:
    for number in range({count}):
        detector.learn(f"{{sys.argv[3]}} correction {{number}} " + "with some padding " * 9)
        print(number, flush=True)
except StoreError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mémoire.db"


def learner(path, name, count, setup=""):
    command = [sys.executable, "-B", "-c", LEARNER.format(count=count, setup=setup), SMALL, path, name]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stored(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [text for (text,) in database.execute("SELECT text FROM corrections")]


@pytest.mark.parametrize("hnsw", [True, False])
def test_a_correction_reaches_its_paraphrase_and_nothing_else(path, detector, texts, hnsw, monkeypatch):
    monkeypatch.setattr(memory_index, "hnsw_reads", lambda path: hnsw)
    assert not detector.classify(REWORDED).is_sarcastic
    with Detector(memory=path) as own:
        own.learn(TAUGHT, sarcastic=True)
        for text in (TAUGHT, TAUGHT.upper(), REWORDED):
            assert (own.classify(text).label, own.explain(text).stage) == ("sarcastic", "memory")
        assert list(own.classify_many(texts)) == list(detector.classify_many(texts))
        own.learn(TAUGHT, sarcastic=False)
        assert [own.classify(text).label for text in (TAUGHT, REWORDED)] == ["sincere"] * 2
        assert (own.forget(TAUGHT), own.forget(TAUGHT)) == (True, False)
        assert own.classify(REWORDED) == detector.classify(REWORDED)


@pytest.mark.parametrize(
    "text", ["Nice one /s", "Muchas gracias por el regalo de ayer", "odd \ud800 \x00 text"]
)
def test_a_correction_outranks_markers_and_the_language_gate(path, text):
    with Detector(memory=path) as own:
        own.learn(text, sarcastic=False)
        assert (own.classify(text).label, own.classify(text).stage) == ("sincere", "memory")


def test_forget_leaves_no_trace(path, monkeypatch):
    monkeypatch.setattr(memory_index, "_WORTH_CACHING", 1)
    with Detector(bundle=SMALL, memory=path) as own, Detector(bundle=SMALL, memory=path) as other:
        own.learn("an ordinary text")
        own.learn("xylophone secret " * 600)
        other.classify("load the index")
        assert len(list(path.parent.iterdir())) == 2
        assert b"xylophone" in path.read_bytes()
        own.forget("xylophone secret " * 600)
        other.learn("one more, from a detector whose index still holds the vector")
        assert list(path.parent.iterdir()) == [path]
        assert b"xylophone" not in path.read_bytes()


@pytest.mark.parametrize("harm", ["none", "damaged", "deleted"])
def test_the_index_is_only_a_cache(path, monkeypatch, harm):
    monkeypatch.setattr(memory_index, "_WORTH_CACHING", 1)
    with Detector(memory=path) as own:
        own.learn(TAUGHT)
    cache = path.with_name(f"{path.name}.index")
    if harm == "damaged":
        cache.write_bytes(b"\xff" * cache.stat().st_size)
    elif harm == "deleted":
        cache.unlink()
    with Detector(memory=path) as own:
        assert own.classify(REWORDED).stage == "memory"


def test_format_1_from_another_model_is_embedded_again(path):
    shutil.copyfile(FIXTURES / "memory-v1.db", path)
    with Detector(memory=path) as own:
        assert (own.classify(REWORDED).label, own.classify(REWORDED).stage) == ("sarcastic", "memory")
        assert own.classify("Oh great, another meeting.").label == "sincere"
    assert sorted(stored(path)) == ["Oh great, another meeting.", TAUGHT]


def test_the_symbolic_strategy_stores_texts_for_an_encoder_to_embed(path):
    with Detector(strategy="symbolic", memory=path) as quick, Detector(memory=path) as full:
        quick.learn(TAUGHT)
        assert (quick.classify(TAUGHT).stage, full.classify(REWORDED).stage) == ("memory", "memory")


def test_threads_learn_and_classify_together(path):
    with Detector(bundle=SMALL, memory=path) as own, ThreadPoolExecutor(6) as pool:

        def work(number):
            own.learn(f"text number {number}", number % 2 == 0)
            own.classify(f"another text {number}")
            return own.classify(f"text number {number}").is_sarcastic

        assert list(pool.map(work, range(60))) == [True, False] * 30


def test_two_processes_share_the_file(path):
    with learner(path, "first", 40) as first, learner(path, "second", 40) as second:
        assert [process.communicate()[1] for process in (first, second)] == ["", ""]
    assert len(stored(path)) == 80


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_what_was_learned_survives_kill_9(path):
    with learner(path, "doomed", 100_000) as process:
        for _ in range(25):
            assert process.stdout.readline()
        process.send_signal(signal.SIGKILL)
        returned = 25 + len(process.stdout.readlines())
    assert len(stored(path)) in (returned, returned + 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_a_file_that_cannot_grow_loses_nothing(path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))"
    with learner(path, "crowded", 1000, limit) as process:
        returned, error = process.communicate()
    assert "cannot write the memory file" in error
    assert len(stored(path)) == len(returned.split()) > 10


def test_other_files_are_refused_and_left_alone(path):
    path.write_text("a letter, not a database " * 20)
    with pytest.raises(StoreError, match="not a database"):
        Detector(bundle=SMALL, memory=path)
    assert path.read_text() == "a letter, not a database " * 20
    for start, statement, cause in [
        (b"", "CREATE TABLE accounts (id)", "not a sarcasm-edge memory"),
        ((FIXTURES / "memory-v1.db").read_bytes(), "PRAGMA user_version = 9", "upgrade"),
    ]:
        path.write_bytes(start)
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
        before = path.read_bytes()
        with pytest.raises(StoreError, match=cause):
            Detector(bundle=SMALL, memory=path)
        assert path.read_bytes() == before


def test_wrong_uses_are_named(path, detector):
    with pytest.raises(StoreError, match="memory=PATH"):
        detector.learn("text")
    with Detector(bundle=SMALL, memory=path) as own:
        with pytest.raises(InputError, match="blank"):
            own.learn("  ")
        with pytest.raises(TypeError, match="True or False"):
            own.learn("text", sarcastic="no")


@pytest.mark.parametrize(("last", "error"), [((" ", True), InputError), (("text", "yes"), TypeError)])
def test_learn_many_stores_nothing_if_one_pair_is_wrong(path, last, error):
    with Detector(bundle=SMALL, memory=path) as own:
        with pytest.raises(error):
            own.learn_many([("first", True), last])
        assert stored(path) == []
        own.learn_many(iter([("first", True), ("second", False)]))
        assert [own.classify(text).score for text in ("first", "second")] == [1, 0]


def test_learn_many_stores_nothing_if_a_late_write_fails(path):
    with Detector(bundle=SMALL, strategy="symbolic", memory=path) as own:
        with closing(sqlite3.connect(path)) as database:
            database.execute(
                "CREATE TRIGGER full BEFORE INSERT ON corrections WHEN new.text = 'text 1999'"
                " BEGIN SELECT RAISE(ABORT, 'no room'); END"
            )
        with pytest.raises(StoreError, match="no room"):
            own.learn_many((f"text {number}", True) for number in range(2000))
    assert stored(path) == []


@pytest.mark.parametrize(
    "damage", ["NULL", "x'00'", "'words'", "x'" + "ff7f" * 64 + "'"], ids=["none", "short", "text", "nan"]
)
def test_a_damaged_vector_is_named_and_can_be_forgotten(path, run, damage):
    with Detector(bundle=SMALL, memory=path) as own:
        own.learn_many([("first", True), ("second", True)])
    with closing(sqlite3.connect(path)) as database, database:
        assert database.execute("SELECT length(vector) FROM corrections").fetchone() == (128,)
        database.execute(f"UPDATE corrections SET vector = {damage} WHERE text = 'second'")
    with pytest.raises(StoreError, match="damaged vector for 'second'"):
        Detector(bundle=SMALL, memory=path)
    run(main, "forget", "second", "--memory", path)
    with Detector(bundle=SMALL, memory=path) as own:
        assert own.classify("first").score == 1


def test_a_commit_asks_the_drive_to_flush(path):
    with closing(Store(path)) as store:
        assert (store.value("PRAGMA fullfsync"), store.value("PRAGMA synchronous")) == (1, 3)
