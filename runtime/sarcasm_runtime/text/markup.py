"""Turn HTML into the text that a reader would see, written as plain e-mail would have it."""

import re
from html.parser import HTMLParser

from sarcasm_runtime.text.edits import Change
from sarcasm_runtime.text.markdown import CODE_BLOCK, CODE_SPAN, NAME

_PARAGRAPHS = set("p h1 h2 h3 h4 h5 h6 blockquote pre hr ul ol dl table figure details".split())
_LINES = set(
    "div li tr dt dd body section article header footer main nav aside address center form caption "
    "figcaption summary".split()
)
_UNSEEN = {"script", "style", "title", "xml", "template", "svg"}
_ELEMENTS = {*_PARAGRAPHS, *_LINES, *_UNSEEN} | set(
    "a abbr area at audio b base bdi bdo big br button cite code col colgroup del dfn em font head html i "
    "iframe img input ins kbd label link map mark meta nobr noscript option picture q s samp select small "
    "source span strike strong sub sup tbody td tfoot th thead time tt u var video wbr".split()
)
_NEED_NO_END = {"br", "hr", "p", "li"}
_FLAGS = set("nowrap noshade hidden open checked disabled selected controls async defer".split())
_ATTRIBUTE = r"""\s+[\w:.@-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"'][^\s<>]*))?"""
_TOKEN = re.compile(
    rf"{CODE_BLOCK.pattern}|{CODE_SPAN.pattern}"
    rf"|<(?P<end>/)?(?P<name>[A-Za-z][A-Za-z0-9-]*(?::[A-Za-z]\w*)?)(?P<rest>(?:{_ATTRIBUTE}){{0,64}}\s*/?)>"
    r"|(?P<note><!--(?s:.*?)(?:-->|\Z)|<(?:!(?i:doctype)|!\[(?:end)?if|\?xml)[^<>]*>)"
)
_SIGNATURE = re.compile(r"(?:gmail_|moz-|AppleMail|ms-outlook-mobile-)?signature", re.IGNORECASE)
_FOLD = re.compile(r"\s+")
_FILLER = str.maketrans("<&\n", "xx ")


def read(text: str, asides: bool) -> tuple[list[Change], list[tuple[int, int]]]:
    """The changes that remove a text's HTML, and the spans of the code that goes with it.

    With `asides`, code is removed, quoted lines gain ">", and a signature gains its "-- " line.
    """
    if not (tags := _tags(text)):
        return [], []
    # The parser is shown only the real tags, at their own offsets on one line. Left to itself it
    # would swallow "a <b and c> d", and take quadratic time over tags that never close.
    pieces, position = [], 0
    for tag in tags:
        inside = tag[0][1:-1].translate(_FILLER) if tag["name"] else "?".ljust(len(tag[0]) - 2)
        pieces += [text[position : tag.start()].translate(_FILLER), f"<{inside}>"]
        position = tag.end()
    reader = _Reader(text, asides)
    reader.feed("".join([*pieces, text[position:].translate(_FILLER)]))
    reader.close()
    return [*reader.changes, (reader.shown, len(text), "")], reader.code


def _tags(text: str) -> list[re.Match[str]]:
    """The tags and comments, or none in a text that only speaks of a <div>."""
    found = [match for match in _TOKEN.finditer(text) if _is_markup(match)]
    opened, closed = (
        {_name(tag) for tag in found if bool(tag["end"]) is closing} for closing in (False, True)
    )
    # Alone, "</s>" is a way to write "/s", and "<script>" would hide all that follows it.
    lone = ({"s"} - opened) | (_UNSEEN - closed)
    found = [tag for tag in found if _name(tag) not in lone]
    telling = (t["note"] or t["end"] or t["rest"] or _name(t) in _NEED_NO_END or not t.start() for t in found)
    return found if any(telling) else []


def _name(tag: re.Match[str]) -> str:
    return (tag["name"] or "").lower()


def _is_markup(match: re.Match[str]) -> bool:
    if not (name := _name(match)):
        return bool(match["note"]) and match[0].endswith(">")
    if "=" in match["rest"]:
        # These two would make some Pythons' parsers read all that follows as text.
        return name not in ("plaintext", "xmp")
    known = name in _ELEMENTS or (":" in name and not name.startswith(("mailto:", "tel:")))
    return known and _FLAGS.issuperset(match["rest"].rstrip("/").lower().split())


class _Reader(HTMLParser):
    """Replaces each gap between two pieces of visible text. Open elements are only counted."""

    def __init__(self, text: str, asides: bool) -> None:
        super().__init__()
        self.changes: list[Change] = []
        self.code: list[tuple[int, int]] = []
        self.shown = 0  # where the last visible text ended
        self._text, self._asides = text, asides
        self._open = dict.fromkeys(("unseen", "block", "blockquote", "pre", "code"), 0)
        self._breaks, self._space, self._after_code = 0, False, False
        self._signature = self._signed = False  # one is about to start; one has

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        names = (name for key, value in attrs if key in ("class", "id") for name in (value or "").split())
        if self._asides and not self._open["blockquote"] and any(map(_SIGNATURE.fullmatch, names)):
            self._signature = self._signed = True
        self._breaks += tag == "br"
        self._meet(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._meet(tag, -1)

    def _meet(self, tag: str, step: int) -> None:
        breaks = 2 if tag in _PARAGRAPHS else 1 if tag in _LINES else 0
        self._breaks = max(self._breaks, breaks)
        self._space |= tag in ("td", "th", "img")
        kind = "unseen" if tag in _UNSEEN else "block" if breaks and tag != "hr" else ""
        for name in (tag, kind):
            if name in self._open:
                self._open[name] = max(0, self._open[name] + step)

    def handle_data(self, data: str) -> None:
        if self._open["unseen"]:
            return
        start = self.getpos()[1]
        data = self._text[start : start + len(data)]
        lead = len(data) - len(data.lstrip())
        self._blank(data[:lead])
        if core := data.strip():
            start += lead
            if not self._is_code(core):
                self._show(start, start + len(core))
            elif self._after_code:
                self.code[-1] = self.code[-1][0], start + len(core)
            else:
                self.code.append((start, start + len(core)))
                self._after_code = True
            self._blank(data[lead + len(core) :])

    def _is_code(self, core: str) -> bool:
        if not self._asides or self._open["blockquote"] or self._signed:
            return False
        return bool(self._open["pre"] or (self._open["code"] and not NAME.fullmatch(core)))

    def _blank(self, spaces: str) -> None:
        self._space |= bool(spaces)
        if not self._open["block"]:  # plain text or Markdown with a few tags, where a line break is one
            self._breaks = max(self._breaks, spaces.count("\n"))

    def _show(self, start: int, end: int) -> None:
        gap = "\n" * min(self._breaks, 2) or " " * self._space
        quotes = min(self._open["blockquote"], 2) if self._asides else 0
        if self._signature:
            gap = "\n\n-- \n"
        elif quotes and self._breaks:
            gap += ">" * quotes + " "
        self.changes.append((self.shown, start, gap))
        if self._open["block"] and (quotes or not self._open["pre"]):
            # Inside an element a line break is a space. A blank line is still taken for one.
            folds = (fold for fold in _FOLD.finditer(self._text, start, end) if "\n" in fold[0])
            self.changes += [(*fold.span(), " ") for fold in folds if quotes or fold[0].count("\n") == 1]
        self.shown, self._breaks = end, 0
        self._space = self._after_code = self._signature = False
