"""Count the tables of the part-of-speech tagger."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sarcasm_export.corpora.treebanks import Sentence
from sarcasm_runtime.symbolic.pos import EDGE, PosTagger, shapes

_LEXICON_VOTES = 1.5  # what the outside lexicon's tag counts for, against tags seen in a treebank


def fit(sentences: Sequence[Sentence], lexicon: Mapping[str, str]) -> dict[str, Any]:
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for words, tags in sentences:
        for word, tag in zip(words, tags, strict=True):
            seen[word][tag] += 1
    by_shape: dict[str, Counter[str]] = defaultdict(Counter)
    for word, counts in seen.items():
        # Rare words are the ones that resemble unknown words.
        if counts.total() <= 2 or not word[0].isalpha():
            for shape in shapes(word):
                by_shape[shape] += counts
    members = defaultdict(list)
    for word in sorted(seen.keys() | lexicon.keys()):
        votes: dict[str, float] = dict(seen.get(word, {}))
        if word in lexicon:
            votes[lexicon[word]] = votes.get(lexicon[word], 0) + _LEXICON_VOTES
        if word[0] not in "#@" or word == "@user":
            members[_ambiguity(votes)].append(word)
    stored = {
        "lexicon": {tags: " ".join(words) for tags, words in members.items()},
        "shapes": {s: _ambiguity(counts) for s, counts in by_shape.items() if counts.total() >= 6},
        "contexts": {},
    }
    return {**stored, "contexts": _contexts(sentences, PosTagger(stored))}


def _ambiguity(votes: Mapping[str, float]) -> str:
    ranked = sorted(votes, key=lambda tag: (-votes[tag], tag))
    return "|".join(tag for tag in ranked[:3] if votes[tag] >= 0.08 * votes[ranked[0]])


def _contexts(sentences: Sequence[Sentence], tagger: PosTagger) -> dict[str, dict[str, str]]:
    """For each ambiguity class, the contexts in which another tag than its first is likelier."""
    left: Counter[tuple[str, str]] = Counter()
    right: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    within: dict[str, Counter[str]] = defaultdict(Counter)
    exact: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for words, tags in sentences:
        classes = tagger.classes(words)
        following = [*(name.partition("|")[0] for name in classes[1:]), EDGE]
        for name, tag, before, after in zip(classes, tags, [EDGE, *tags], following, strict=False):
            totals[tag] += 1
            left[tag, before] += 1
            right[tag, after] += 1
            within[name][tag] += 1
            exact[name, before, after][tag] += 1
    contexts: dict[str, dict[str, str]] = defaultdict(dict)
    for name, counts in within.items():
        options = name.split("|")
        if len(options) == 1 or counts.total() < 10:
            continue
        for before, after in ((a, b) for a in (*totals, EDGE) for b in (*totals, EDGE)):
            # Naive Bayes is the prior, worth three sightings of this very context.
            prior = {
                tag: (counts[tag] + 1)
                * (left[tag, before] + 0.5)
                * (right[tag, after] + 0.5)
                / (totals[tag] + 9) ** 2
                for tag in options
            }
            sightings, mass = exact.get((name, before, after), Counter()), sum(prior.values())
            best = max(options, key=lambda tag: sightings[tag] + 3 * prior[tag] / mass)
            if best != options[0]:
                contexts[name][f"{before} {after}"] = best
    return contexts


def accuracy(tagger: PosTagger, sentences: Sequence[Sentence]) -> float:
    pairs = [pair for words, tags in sentences for pair in zip(tagger.tag(words), tags, strict=True)]
    return sum(guess == tag for guess, tag in pairs) / len(pairs)
