"""Every known corpus with its credit and licence, and loading that keeps the splits apart."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from sarcasm_export.corpora import public, written
from sarcasm_export.corpora.example import Example, Split, identity, strip_label_tags
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.text.normalise import normalise

UNSTATED = "none stated"
OURS = "sarcasm-edge; model-written, model-labelled"


@dataclass(frozen=True)
class Corpus:
    folder: str | Path  # under the data folder, unless absolute
    read: Callable[[Path], Iterator[Example]]
    credit: str
    licence: str
    keep_tags: bool = False


_TWEETEVAL = Corpus(
    "tweeteval", public.tweeteval, "Van Hee et al. 2018; Barbieri et al. 2020", "CC BY-NC-SA 4.0"
)
_ISARCASM = Corpus("isarcasmeval", public.isarcasm, "Abu Farha et al. 2022", "MIT")
_FIGLANG = Corpus("figlang", partial(public.figlang, site="reddit"), "Ghosh et al. 2020", UNSTATED)
CORPORA = {
    "written": Corpus(written.FOLDER / "triples", written.triples, OURS, "MIT"),
    "written-sincere": Corpus(written.FOLDER / "sincere", written.sincere, OURS, "MIT"),
    "written-hard": Corpus(written.FOLDER / "hard", written.hard_cases, OURS, "MIT"),
    "written-pairs": Corpus(written.FOLDER / "pairs", written.triples, OURS, "MIT"),
    "written-japanese": Corpus(written.FOLDER / "japanese", written.triples, OURS, "MIT"),
    "tweeteval": _TWEETEVAL,
    "tweeteval-tagged": replace(_TWEETEVAL, keep_tags=True),
    "tweeteval-sentiment": Corpus(
        "tweeteval", public.tweeteval_sentiment, "Rosenthal et al. 2017", "see the source"
    ),
    "isarcasm": _ISARCASM,
    "isarcasm-pairs": replace(_ISARCASM, read=public.isarcasm_pairs),
    "isarcasm-arabic": replace(_ISARCASM, read=partial(public.isarcasm, language="Ar")),
    "snarks": Corpus("snarks", public.snarks, "BIG-bench; Suzgun et al. 2022", "MIT"),
    "sarcasm-v2": Corpus("sarcasm-v2", public.sarcasm_v2, "Oraby et al. 2016", UNSTATED),
    "figlang-reddit": _FIGLANG,
    "figlang-twitter": replace(_FIGLANG, read=partial(public.figlang, site="twitter")),
    "ghosh-veale": Corpus("ghosh-veale", public.ghosh_veale, "Ghosh and Veale 2016", "LGPL 3"),
    "sign": Corpus("sign", public.sign, "Peled and Reichart 2017", UNSTATED),
    "amazon-reviews": Corpus("amazon-reviews", public.amazon_reviews, "Filatova 2012", UNSTATED),
    "banking77": Corpus("banking77", public.banking77, "Casanueva et al. 2020", "CC BY 4.0"),
    "clinc150": Corpus("clinc150", public.clinc150, "Larson et al. 2019", "CC BY 3.0"),
    "ud-ewt": Corpus("ud-ewt", public.ud_ewt, "Universal Dependencies", "CC BY-SA 4.0"),
    "everyday-tweets": Corpus(
        "tweet-sentiment-spans", public.everyday_tweets, "Figure Eight; Kaggle 2020", "not checked"
    ),
}


class Library:
    """The corpora under one data folder, with any of the caller's own."""

    def __init__(self, data: Path, own: Mapping[str, Corpus] | None = None) -> None:
        self.data = data
        self._own = own or {}
        self.corpora = {**CORPORA, **self._own}
        self._examples: dict[str, list[Example]] = {}
        self._splits: dict[tuple[str, Split], list[Example]] = {}

    def load(self, name: str, split: Split) -> list[Example]:
        """One split, without label tags.

        Test splits are whole. Development text that matches any corpus's test text is dropped, and
        so is training text that matches either, or repeats. Training text comes normalised.
        """
        if (name, split) not in self._splits:
            examples = [item for item in self._read(name) if item.split == split]
            if split == "train":
                kept = _without(examples, self.held_out)
                examples = [replace(item, text=normalise(item.text)) for item in kept]
            elif split == "dev":
                examples = list(_without(examples, self._identities["test"]))
            self._splits[name, split] = examples
        return self._splits[name, split]

    def digests(self, names: Iterable[str]) -> list[str]:
        """Checksums of those corpora that are the caller's own files, which may have been edited."""
        paths = (Path(self.corpora[name].folder) for name in names if name in self._own)
        return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]

    @cached_property
    def held_out(self) -> set[str]:
        """The identities of every development and test text in the data folder."""
        return self._identities["dev"] | self._identities["test"]

    @cached_property
    def _identities(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {"dev": set(), "test": set()}
        for name, corpus in self.corpora.items():
            if (self.data / corpus.folder).exists():
                for item in self._read(name):
                    if item.split != "train":
                        found[item.split].add(identity(item.text))
        return found

    def _read(self, name: str) -> list[Example]:
        if name not in self.corpora:
            raise InputError(f"unknown corpus {name!r}; the known ones: {', '.join(self.corpora)}")
        if name not in self._examples:
            corpus = self.corpora[name]
            try:
                examples = list(corpus.read(self.data / corpus.folder))
            except FileNotFoundError as error:
                raise missing(name, error, self.data) from error
            if not corpus.keep_tags:
                examples = [replace(item, text=_untagged(item.text)) for item in examples]
            self._examples[name] = [item for item in examples if item.text.strip()]
        return self._examples[name]


def missing(name: str, error: FileNotFoundError, data: Path) -> InputError:
    return InputError(f"corpus {name} lacks {error.filename}; run `sarcasm-export fetch --data {data}`")


def _untagged(text: str) -> str:
    return "\n".join(strip_label_tags(line) for line in text.split("\n"))


def _without(examples: Iterable[Example], banned: set[str]) -> Iterator[Example]:
    seen = set()
    for item in examples:
        key = identity(item.text)
        # A twin may differ from its sarcastic text by punctuation alone.
        if key not in banned and (key, item.label) not in seen:
            seen.add((key, item.label))
            yield item
