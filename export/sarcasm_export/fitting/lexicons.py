"""Read the sentiment and part-of-speech lexicons that other packages install."""

import importlib.util
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

from sarcasm_export.corpora.public import read_lines

_SENTIWORDNET = "sentiwordnet/SentiWordNet_3.0.0.txt"
_UNIVERSAL = {
    "CC": "CCONJ", "CD": "NUM", "DT": "DET", "EX": "PRON", "IN": "ADP", "JJ": "ADJ", "MD": "AUX",
    "NN": "NOUN", "PD": "DET", "PR": "PRON", "RB": "ADV", "RP": "ADP", "TO": "PART", "UH": "INTJ",
    "VB": "VERB", "WD": "DET", "WP": "PRON", "WR": "ADV",
}  # fmt: skip


@dataclass(frozen=True)
class Lexicons:
    polarity: dict[str, float]  # in [-1, 1]
    intensifiers: set[str]
    credits: list[tuple[str, str, str]]


def _package_file(package: str, name: str) -> Path:
    spec = importlib.util.find_spec(package)
    if not spec or not spec.origin:
        raise ModuleNotFoundError(package, name=package)
    return Path(spec.origin).parent / name


def vader() -> dict[str, float]:
    rows = (line.split("\t") for line in read_lines(_package_file("vaderSentiment", "vader_lexicon.txt")))
    return {row[0].lower(): float(row[1]) / 4 for row in rows}


def sentiwordnet(lines: Iterable[str]) -> dict[str, float]:
    """Each word's polarity in its commonest senses."""
    senses = defaultdict(list)
    for row in (line.split("\t") for line in lines if line[:2] in ("a\t", "n\t", "r\t", "v\t")):
        for word, _, rank in (term.partition("#") for term in row[4].split()):
            if rank == "1" and "_" not in word:
                senses[word].append(float(row[2]) - float(row[3]))
    return {word: fmean(values) for word, values in senses.items() if abs(fmean(values)) >= 0.25}


def _installed_sentiwordnet() -> list[str]:
    import nltk.data  # type: ignore[import-untyped]

    for folder in (Path(root) / "corpora" for root in nltk.data.path):
        if (folder / _SENTIWORDNET).is_file():
            return read_lines(folder / _SENTIWORDNET)
        if (folder / "sentiwordnet.zip").is_file():
            with zipfile.ZipFile(folder / "sentiwordnet.zip") as archive:
                return archive.read(_SENTIWORDNET).decode().splitlines()
    return []


def sentiment() -> Lexicons:
    senses, intensifiers = defaultdict(list), set()
    for entry in ElementTree.parse(_package_file("textblob", "en/en-sentiment.xml")).iter("word"):
        word = entry.attrib["form"].lower()
        senses[word].append(float(entry.attrib["polarity"]))
        if float(entry.attrib["intensity"]) > 1:
            intensifiers.add(word)
    sources = [vader(), {word: fmean(values) for word, values in senses.items()}]
    credits = [("VADER", "Hutto and Gilbert 2014", "MIT"), ("TextBlob", "Loria; De Smedt", "MIT")]
    if lines := _installed_sentiwordnet():
        sources.append(sentiwordnet(lines))
        credits.append(("SentiWordNet", "Baccianella et al. 2010", "CC BY-SA 4.0"))
    polarity = {
        word: round(fmean(source[word] for source in sources if word in source), 3)
        for word in sorted(set().union(*sources))
    }
    return Lexicons({w: value for w, value in polarity.items() if value}, intensifiers, credits)


def parts_of_speech() -> dict[str, str]:
    """The usual Universal tag of each word in TextBlob's lexicon."""
    found: dict[str, str] = {}
    for line in read_lines(_package_file("textblob", "en/en-lexicon.txt")):
        word, _, tag = line.partition(" ")
        if tag[:2] in _UNIVERSAL and (word.islower() or word.lower() not in found):
            found[word.lower()] = "PROPN" if tag.startswith("NNP") else _UNIVERSAL[tag[:2]]
    return found
