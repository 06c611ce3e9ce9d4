"""A part-of-speech tagger made of table look-ups, fast enough for the symbolic stage.

Each word has an ambiguity class: its possible Universal tags, likeliest first, as in "NOUN|VERB".
An ambiguous word is settled by the tag before it and the likeliest tag after it.
"""

from typing import Any

EDGE = "EDGE"


def shapes(word: str) -> tuple[str, ...]:
    """What is known of a word that is not in the lexicon, most telling first."""
    if word[0] in "#@":
        return (word[0],)
    if word[0].isdigit():
        return ("0",)
    if not word[0].isalnum():
        return ("." if word.isascii() else "*",)
    return (f"-{word[-3:]}", f"-{word[-2:]}", "-")


class PosTagger:
    def __init__(self, stored: dict[str, Any]) -> None:
        self._lexicon: dict[str, str] = {
            word: tags for tags, members in stored["lexicon"].items() for word in members.split()
        }
        self._shapes: dict[str, str] = stored["shapes"]
        self._contexts: dict[str, dict[str, str]] = stored["contexts"]
        classes = {*stored["lexicon"], *self._shapes.values(), "NOUN"}
        self._likeliest = {tags: tags.partition("|")[0] for tags in classes}

    def classes(self, words: list[str]) -> list[str]:
        known = self._lexicon.get
        return [known(word) or self._guess(word) for word in words]

    def tag(self, words: list[str]) -> list[str]:
        classes = self.classes(words)
        tags = [*map(self._likeliest.__getitem__, classes), EDGE]
        contexts = self._contexts
        for index, ambiguity in enumerate(classes):
            if ambiguity in contexts:
                # At index 0, tags[-1] is the edge.
                key = f"{tags[index - 1]} {tags[index + 1]}"
                tags[index] = contexts[ambiguity].get(key, tags[index])
        tags.pop()
        return tags

    def _guess(self, word: str) -> str:
        for shape in shapes(word):
            if shape in self._shapes:
                return self._shapes[shape]
        return "NOUN"
