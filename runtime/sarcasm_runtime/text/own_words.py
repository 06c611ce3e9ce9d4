"""What a message's author wrote: no markup, and none of the quotes, signatures and code around it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sarcasm_runtime.text.edits import Edited
from sarcasm_runtime.text.normalise import decode_entities

# Most messages are one plain line. They pay for this search alone, and never load the rest.
_MAY_HAVE_MORE = re.compile(r"[\n\r<>&*_`~|\[]")
_MAY_BE_A_LIST = re.compile(r"\s*(?:[-+•#]|\d\d?[.)] )")
_LINE_BREAK = re.compile(r"\r\n?")
_WORD = re.compile(r"[^\s\u200b-\u200f\ufeff]")


class Skipped(NamedTuple):
    """A span of the caller's string that is not judged. Its kind is that of its evidence."""

    start: int
    end: int
    kind: str


class OwnWords(Edited):
    __slots__ = ("quoted", "skipped")

    def __init__(self, source: str, verbatim: bool = False) -> None:
        super().__init__(source)
        self.skipped: list[Skipped] = []
        self.quoted = ""  # the message that it answers, if it quotes one
        if verbatim or _is_plain(source):
            return
        self._extract()
        if self.skipped and not _WORD.search(self.text):
            # Nothing else is left, so the quote or the code is the message.
            super().__init__(source)
            self.skipped, self.quoted = [], ""
            self._remove_html(asides=False)

    def _extract(self) -> None:
        from sarcasm_runtime.text import mail, markdown

        self._remove_html(asides=True)
        self._skip(((*match.span(), mail.CODE) for match in markdown.CODE_BLOCK.finditer(self.text)), "\n\n")
        self.change(mail.lost_breaks(self.text))
        message = mail.Message(self.text)
        self._skip(message.asides(), "\n\n")
        self.quoted = message.quoted
        markdown.unwrap(self)
        spans = markdown.CODE_SPAN.finditer(self.text)
        self._skip(((*m.span(), mail.CODE) for m in spans if not markdown.NAME.fullmatch(m["code"])), "")
        markdown.remove_marks(self)

    def _remove_html(self, asides: bool) -> None:
        if "\r" in self.text:
            self.rewrite(_LINE_BREAK, lambda _: "\n")
        if "<" in self.text:
            from sarcasm_runtime.text import mail, markup

            changes, code = markup.read(self.text, asides)
            self.skipped += [Skipped(*self.source_span(*span), mail.CODE) for span in code]
            self.change(changes)
        decode_entities(self)

    def _skip(self, spans: Iterable[tuple[int, int, str]], gap: str) -> None:
        found = list(spans)
        self.skipped += [Skipped(*self.source_span(start, end), kind) for start, end, kind in found]
        self.change((start, end, gap) for start, end, _ in found)


def _is_plain(text: str) -> bool:
    if _MAY_HAVE_MORE.search(text) or _MAY_BE_A_LIST.match(text):
        return False
    return not (" wrote:" in text or " Sent: " in text or "essage--" in text or "essage --" in text)
