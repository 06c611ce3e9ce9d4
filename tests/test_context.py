"""Earlier turns: how they reach the encoders, and what is refused."""

import pickle

import pytest

from conftest import FIXTURES
from sarcasm_edge import BundleError, Detector, InputError

REPLY = "Well, that has made my morning."
BAD, GOOD = "The boiler has failed again.", "Your parcel came a day early."


@pytest.fixture(scope="module")
def reader(tiny):
    # Nothing is flagged, since a flagged reply may be judged again without its context.
    with Detector(bundle=tiny, threshold=1.0) as opened:
        yield opened


@pytest.fixture(scope="module")
def old():
    with Detector(bundle=FIXTURES / "bundle-v1") as opened:
        yield opened


def test_a_context_changes_the_score_and_a_blank_one_is_none(reader):
    alone = reader.classify(REPLY)
    assert len({alone.score, *(reader.classify(REPLY, context=turn).score for turn in (BAD, GOOD))}) == 3
    assert all(reader.classify(REPLY, context=blank) == alone for blank in (None, "", " \n", [], [""]))


def test_turns_are_read_oldest_first_and_the_newest_are_kept(reader):
    assert reader.classify(REPLY, context=[GOOD, BAD]) == reader.classify(REPLY, context=f"{GOOD} {BAD}")
    many = [BAD] * 200
    assert reader.classify(REPLY, context=[GOOD, *many]) == reader.classify(REPLY, context=many)
    assert reader.classify(REPLY, context=[*many, GOOD]) != reader.classify(REPLY, context=many)


def test_many_texts_get_the_verdicts_that_each_gets_alone(reader):
    contexts = [BAD, None, [BAD, GOOD], "", GOOD]
    expected = [reader.classify(REPLY, context=context) for context in contexts]
    assert list(reader.classify_many([REPLY] * 5, contexts=contexts)) == expected
    assert list(reader.classify_many(iter([REPLY] * 5), contexts=iter(contexts))) == expected


def test_evidence_never_points_into_the_context(reader):
    verdict = reader.explain(REPLY, context=BAD * 3)
    assert verdict.score == reader.classify(REPLY, context=BAD * 3).score
    assert verdict.evidence
    assert all(item.text and REPLY[item.start : item.end] == item.text for item in verdict.evidence)


def test_lengths_that_differ_are_an_error(old):
    with pytest.raises(InputError, match="2 texts and 1 contexts"):
        old.classify_many([REPLY, REPLY], contexts=[None])
    for texts, contexts, ended in ((3, 2, "contexts"), (2, 3, "texts")):
        verdicts = old.classify_many(iter([REPLY] * texts), contexts=iter([None] * contexts))
        assert [next(verdicts), next(verdicts)] == [old.classify(REPLY)] * 2
        with pytest.raises(InputError, match=f"the {ended} ended after 2"):
            next(verdicts)


@pytest.mark.parametrize("context", [3, b"bytes", [BAD, None], {BAD}, float("nan")])
def test_a_context_of_the_wrong_type_is_named(old, context):
    with pytest.raises(TypeError, match="context must be a str"):
        old.classify(REPLY, context=context)


def test_one_string_is_not_a_list_of_contexts(old):
    with pytest.raises(TypeError, match="one context for each text"):
        old.classify_many(["a", "b"], contexts="ab")


def test_what_cannot_read_context_says_so(old, tiny):
    with pytest.raises(BundleError, match="not trained to read context"):
        old.classify(REPLY, context=BAD)
    with pytest.raises(InputError, match="symbolic strategy cannot read context"):
        Detector(bundle=tiny, strategy="symbolic").explain(REPLY, context=BAD)


def test_verbatim_survives_pickling():
    copy = pickle.loads(pickle.dumps(Detector(bundle=FIXTURES / "bundle-v1", verbatim=True)))
    assert "verbatim=True" in repr(copy)
