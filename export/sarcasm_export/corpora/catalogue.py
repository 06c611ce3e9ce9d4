"""Every known corpus with its credit and licence, and loading that keeps the splits apart."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from sarcasm_export.corpora import customers, labels, public, social, written
from sarcasm_export.corpora.example import LABEL_TAGS, Example, Split, identity, strip_label_tags
from sarcasm_runtime.errors import InputError

UNSTATED = "none stated"
OURS = "sarcasm-edge; model-written, model-labelled"
Reader = Callable[[Path], Iterator[Example]]


@dataclass(frozen=True)
class Corpus:
    folder: str | Path  # under the data folder, unless absolute
    read: Reader
    credit: str
    licence: str
    keep_tags: bool = False
    labels: str = ""  # its file of model labels
    by_model: bool = False  # the model labels are what it is measured against
    trust: float = 0.2  # the share of a training target that comes from the corpus's own label


def _real(folder: str, read: Reader, credit: str, licence: str = UNSTATED, name: str = "") -> Corpus:
    return Corpus(folder, read, credit, licence, labels=name or folder, by_model=True)


def _labelled(folder: str, read: Reader, credit: str, licence: str = UNSTATED, trust: float = 0.2) -> Corpus:
    return Corpus(folder, read, credit, licence, labels=folder, trust=trust)


def _ours(folder: str, read: Reader) -> Corpus:
    return Corpus(written.FOLDER / folder, read, OURS, "MIT")


def _figlang(site: str, replies: bool = False) -> Corpus:
    corpus = _labelled("figlang", partial(public.figlang, site=site, replies=replies), "Ghosh et al. 2020")
    return replace(corpus, labels="figlang-replies") if replies else corpus


_TWEETEVAL = _labelled(
    "tweeteval", public.tweeteval, "Van Hee et al. 2018; Barbieri et al. 2020", "CC BY-NC-SA 4.0", trust=0.5
)
_ISARCASM = _labelled("isarcasmeval", public.isarcasm, "Abu Farha et al. 2022", "MIT", trust=0.5)
_SARC = _real("sarc-a", social.sarc, "Khodak et al. 2018", name="sarc")
_APPS = _real("app-reviews", customers.app_reviews, "Girishgh7/project-p1 on GitHub")
_GOEMOTIONS = _real("goemotions", social.goemotions, "Demszky et al. 2020", "Apache 2.0")
CORPORA = {
    "written": _ours("triples", written.triples),
    "written-sincere": _ours("sincere", written.sincere),
    "written-hard": _ours("hard", written.hard_cases),
    "written-pairs": _ours("pairs", written.triples),
    "written-stock": _ours("stock", written.stock_phrases),
    "written-customers": _ours("customers", written.customers),
    "written-turns": _ours("turns", written.turns),
    "written-answers": _ours("answers", written.answers),
    "written-posts": _ours("posts", written.posts),
    "written-japanese": _ours("japanese", written.triples),
    "tweeteval": _TWEETEVAL,
    "tweeteval-tagged": replace(_TWEETEVAL, keep_tags=True),
    "tweeteval-sentiment": _real(
        "tweeteval",
        public.tweeteval_sentiment,
        "Rosenthal et al. 2017",
        "see the source",
        "tweeteval-sentiment",
    ),
    "isarcasm": _ISARCASM,
    "isarcasm-pairs": replace(_ISARCASM, read=public.isarcasm_pairs),
    "isarcasm-arabic": replace(_ISARCASM, read=partial(public.isarcasm, language="Ar"), labels=""),
    "snarks": Corpus("snarks", public.snarks, "BIG-bench; Suzgun et al. 2022", "MIT"),
    "sarcasm-v2": _labelled("sarcasm-v2", public.sarcasm_v2, "Oraby et al. 2016", trust=0.3),
    "figlang-reddit": _figlang("reddit"),
    "figlang-twitter": _figlang("twitter"),
    "figlang-reddit-replies": _figlang("reddit", replies=True),
    "figlang-twitter-replies": _figlang("twitter", replies=True),
    "ghosh-veale": _labelled("ghosh-veale", public.ghosh_veale, "Ghosh and Veale 2016", "LGPL 3"),
    "sign": _labelled("sign", public.sign, "Peled and Reichart 2017"),
    "amazon-reviews": Corpus("amazon-reviews", public.amazon_reviews, "Filatova 2012", UNSTATED),
    "banking77": Corpus("banking77", public.banking77, "Casanueva et al. 2020", "CC BY 4.0"),
    "clinc150": Corpus("clinc150", public.clinc150, "Larson et al. 2019", "CC BY 3.0"),
    "ud-ewt": Corpus("ud-ewt", public.ud_ewt, "Universal Dependencies", "CC BY-SA 4.0"),
    "everyday-tweets": _real(
        "tweet-sentiment-spans", public.everyday_tweets, "Figure Eight; Kaggle 2020", "not checked"
    ),
    "airline-tweets": _real(
        "airline-tweets", customers.airline_tweets, "Figure Eight 2015", "thought to be CC BY-NC-SA 4.0"
    ),
    "app-reviews": _APPS,
    "five-star-reviews": replace(_APPS, read=customers.five_star_reviews, labels=""),
    "code-reviews": _real("code-reviews", customers.code_reviews, "Sarker et al. 2023", "GPL 3"),
    "ubuntu-irc": _real("ubuntu-irc", customers.ubuntu_irc, "Kummerfeld et al. 2019", "CC BY 4.0"),
    "goemotions": _GOEMOTIONS,
    # The same texts with the labels of the rest, which the default recipe takes as unlabelled.
    "goemotions-rest": replace(_GOEMOTIONS, labels="goemotions-rest"),
    "sarc": _SARC,
    "sarc-replies": replace(_SARC, read=social.sarc_replies, labels="sarc-replies", by_model=False),
    "bamman-smith": _real("bamman-smith", social.bamman_smith, "Bamman and Smith 2015"),
    "cliche": _real("cliche", social.cliche, "Cliche 2014"),
    "ja-sarcasm": Corpus(
        "ja-sarcasm", social.ja_sarcasm, "ta1k1-arakawa/ja-sarcasm-corpus on GitHub", "CC BY-SA 4.0"
    ),
    "flute": Corpus("flute", social.flute, "Chakrabarty et al. 2022", UNSTATED),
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
        """One split, as its corpus has it but without label tags.

        Test splits are whole. Development text that matches any corpus's test text is dropped, and
        so is training text that matches either, or repeats.
        """
        if (name, split) not in self._splits:
            examples = [item for item in self._read(name) if item.split == split]
            if split == "train":
                examples = list(_without(examples, self.held_out))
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
            if corpus.labels:
                examples = labels.attach(
                    examples, labels.digits(corpus.labels), corpus.trust, corpus.by_model
                )
            if not corpus.keep_tags:
                examples = [_untagged(item) if LABEL_TAGS.search(item.text) else item for item in examples]
            self._examples[name] = [item for item in examples if item.text.strip()]
        return self._examples[name]


def missing(name: str, error: FileNotFoundError, data: Path) -> InputError:
    return InputError(f"corpus {name} lacks {error.filename}; run `sarcasm-export fetch --data {data}`")


def _untagged(item: Example) -> Example:
    return replace(item, text="\n".join(strip_label_tags(line) for line in item.text.split("\n")))


def _without(examples: Iterable[Example], banned: set[str]) -> Iterator[Example]:
    seen = set()
    for item in examples:
        key = identity(item.text)
        # A twin may differ from its sarcastic text by punctuation alone.
        if key not in banned and (copy := (key, item.label, item.context)) not in seen:
            seen.add(copy)
            yield item
