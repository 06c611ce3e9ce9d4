"""Find the lines of a message that its author did not say: quotes, signatures, footers, indented code."""

import re
from collections.abc import Iterator
from itertools import accumulate

from sarcasm_runtime.text.edits import Change

QUOTE, SIGNATURE, FOOTER, CODE = "skipped_quote", "skipped_signature", "skipped_footer", "skipped_code"

# Not a face, a comparison or a spoiler: >.<  >:(  >=  >5 hours  >!
_QUOTED = re.compile(r">(?![._-]+<|:-?[()\[\]DOP3/]|=|[$£€]?\d|!)")
_QUOTE_MARK = re.compile(r"\A> ?")
_WROTE = re.compile(
    r"(?:On .{3,250}\bwrote|Am .{3,250}\bschrieb.{0,150}|Le .{3,250}\ba écrit|El .{3,250}\bescribió"
    r"|Op .{3,250}\bschreef.{0,150}|Il .{3,250}\bha scritto|Em .{3,250}\bescreveu)\s?:"
)
_INTRODUCES = re.compile(r"[^.!?,]{1,40}(?:<[^<>]{1,80}> )?\b(?:wrote|writes|said):")
_STAMP = re.compile(r"\d:\d\d|\b(?:19|20)\d\d\b|\d/\d\d?/\d|\w@\w")
_DIVIDER = (
    r"(?i:-{2,20} ?(?:original message|forwarded message|reply message|ursprüngliche nachricht"
    r"|message d'origine|mensaje original) ?-{2,20}|begin forwarded message:)"
)
_HISTORY = re.compile(rf"{_DIVIDER}|(?i:[#\s-]{{2,20}}(?:please )?(?:type your )?reply above this line)")
_FIELD = re.compile(
    r"\*{0,2}(?:(?P<sender>From|Von|De|Van)|(?P<telling>Sent|Subject|Gesendet|Betreff|Envoyé|Objet|Enviado"
    r"|Asunto|Verzonden|Onderwerp)|Date|To|Cc|Bcc|Reply-To|Importance|An|À|Para|Aan|Datum)\s?:"
)
# The start of a history in a message that has lost its line breaks, as in many exports.
_RUN_ON = re.compile(
    rf"(?<=[^\s>-]) (?:(?:{_DIVIDER}"
    rf"|On (?:[A-Z][a-z]{{2,8}},? ){{0,2}}\d[^\n]{{0,40}}?\d:\d\d[^\n]{{0,120}}? wrote:)"
    r"(?P<after> )|(?=From: [^\n]{1,120}? Sent: ))"
)
_ONE_LINE_HEADER = re.compile(r"From: .{1,120}? Sent: ")
_RULE = re.compile(r"[_=*-]{3,}")
_DEVICE = re.compile(
    r"(?:Sent (?:from|via|with|using) (?:my )?(?:[A-Z]\w+ ){0,2}(?i:iphone|ipad|android|galaxy|samsung|phone"
    r"|mobile|smartphone|blackberry|outlook|mail|gmail)"
    r"(?: (?:[A-Z0-9]\w*|for|on|smartphone|device|phone)){0,4}"
    r"|Get Outlook for (?:iOS|Android|Mac))\.?(?: ?<[^<>]*>)?"
)
_CLOSING = re.compile(
    r"(?:(?:with )?(?:best|kind|kindest|warm|warmest|many) )?(?:regards|wishes|thanks)(?: (?:and|&) regards)?"
    r"|best|all the best|cheers|thank you|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|respectfully",
    re.IGNORECASE,
)
_PERSON = re.compile(r"-? ?[^\W\d_a-z][\w.'’-]*(?:,? (?:[^\W\d_a-z][\w.'’-]*|van|von|de|da|der|\|)){0,4}")
_MOTTO = re.compile(r"""[*_]?["“].*["”][*_]?(?:\s*[-–—~].{1,60})?""")
_POSTSCRIPT = re.compile(r"(?:P\.? ?){1,2}S\b|edit\b|update\b", re.IGNORECASE)
_SMALL_WORD = re.compile(r"(?<!\S)[a-z']+(?![^\s,.!?])")
_LEGAL_START = re.compile(
    r"[\W_]{0,4}(?:(?:confidentiality|legal|important|privacy) (?:notice|note|statement)|disclaimer|notice:"
    r"|confidential|this (?:e-?mail|message|communication|transmission|electronic)"
    r"|the (?:information|contents?) (?:contained|in|of|transmitted)"
    r"|if you (?:are not the|(?:have )?received this)"
    r"|any (?:views|opinions|unauthori[sz]ed))",
    re.IGNORECASE,
)
_LEGAL_TERMS = re.compile(
    r"(confidential)|(privileged)|(intended (?:solely|only|for)|(?:solely|only) for the)|(intended recipient)"
    r"|(in error|by mistake)|(unauthori[sz]ed)|(prohibited|unlawful)|(addressee|is addressed|are addressed)"
    r"|(notify (?:the sender|us))|(liability)|(those of the author)|(necessarily (?:represent|reflect))",
    re.IGNORECASE,
)
_NOTICE = re.compile(
    r"[\W_]{0,4}(?:please consider the environment before printing|you (?:are receiving|received) this "
    r"(?:e-?mail |message )?because|to unsubscribe(?: from [\w ]{1,40})?,? (?:click|visit|send|reply|please)"
    r"|[^.!?]{0,60}\bregistered in england(?: and wales| & wales)?"
    r"\W{1,3}(?:with |under )?(?:company|no|number))",
    re.IGNORECASE,
)
_CODE_LINE = re.compile(r"[;{}]$|\w\([^ ]|\w \S?= |^[$#] ?\w|^(?:def|class|import|return|File) |^</?\w")
_LONGEST = 15  # lines of a header, a footer or a signature that has no "-- " line


def lost_breaks(text: str) -> Iterator[Change]:
    """Put the heading of a quoted message back on a line of its own."""
    for match in _RUN_ON.finditer(text):
        yield match.start(), match.start() + 1, "\n"
        if match["after"]:
            yield *match.span("after"), "\n"


class Message:
    def __init__(self, text: str) -> None:
        self._raw = text.split("\n")
        self._lines = [line.strip() for line in self._raw]
        self._count = len(self._lines)
        self._starts = [0, *accumulate(len(line) + 1 for line in self._raw)]
        self._first = self._next(0)
        self._prose = 0  # indented lines before this one were found not to be code
        self.quoted = ""  # the first message that it quotes, as that one was written

    def asides(self) -> Iterator[tuple[int, int, str]]:
        """Each span with its kind, in order."""
        finders = (
            (QUOTE, self._quote),
            (SIGNATURE, self._signature),
            (FOOTER, self._footer),
            (CODE, self._code),
        )
        at = self._first
        while at < self._count:
            for kind, finder in finders:
                if end := finder(at):
                    last = next(line for line in range(end - 1, at - 1, -1) if self._lines[line])
                    yield self._starts[at], self._starts[last] + len(self._raw[last].rstrip()), kind
                    break
            at = self._next(end or at + 1)

    def _line(self, at: int) -> str:
        return self._lines[at] if at < self._count else ""

    def _next(self, at: int) -> int:
        """The first line from here that is not blank."""
        while at < self._count and not self._lines[at]:
            at += 1
        return at

    def _paragraph_end(self, at: int) -> int:
        return next(
            end for end in range(at, at + _LONGEST + 1) if not self._line(end) or end == at + _LONGEST
        )

    # Each finder gives the line after the aside that starts at a line, or 0 if none starts there.

    def _quote(self, at: int) -> int:
        if not (found := self._quoted_lines(at)):
            return 0
        body, end = found
        if not self.quoted:
            self.quoted = "\n".join(_QUOTE_MARK.sub("", line) for line in self._lines[body:end]).strip()
        return end

    def _quoted_lines(self, at: int) -> tuple[int, int] | None:
        """The lines under any heading of a quote that starts here."""
        if body := self._history(at):
            return body, self._count
        heading = next((end for end in (at + 1, at + 2, at + 3) if self._attributes(at, end)), 0)
        body = end = self._next(heading or at + bool(_INTRODUCES.fullmatch(self._lines[at])))
        while _QUOTED.match(self._line(end)):
            end = self._next(end + 1)
        if end > body:
            return body, end
        if not heading:
            return None
        # A mail program gives a date or an address, and all that follows is the old message.
        stamped = _STAMP.search(" ".join(self._lines[at:heading]))
        return body, self._count if stamped else self._paragraph_end(body)

    def _attributes(self, at: int, end: int) -> bool:
        """Whether these lines say "On … wrote:". Only one that holds a date may have been wrapped."""
        if not (self._line(end - 1).endswith(":") and all(lines := self._lines[at:end])):
            return False
        return bool(_WROTE.fullmatch(" ".join(lines)) and (len(lines) == 1 or _STAMP.search(lines[0])))

    def _history(self, at: int) -> int:
        """The line after a divider or a block of headers that starts here."""
        divided = bool(_HISTORY.match(self._lines[at]))
        start = self._next(at + 1) if divided or _RULE.fullmatch(self._lines[at]) else at
        if _ONE_LINE_HEADER.match(self._line(start)) and at > self._first:
            return start
        first = _FIELD.match(self._line(start))
        if not first:
            return start if divided else 0
        fields, end = [first], start + 1
        for line in range(start + 1, start + _LONGEST):
            if field := _FIELD.match(self._line(line)):
                fields, end = [*fields, field], line + 1
            elif line > end:  # one line between fields may be blank, or a wrapped list of addresses
                break
        # Headers at the very top are the author's own, and "From: Leeds, To: York" is a journey.
        is_header = first["sender"] and len(fields) > 2 and any(field["telling"] for field in fields)
        return end if divided or (is_header and at > self._first) else 0

    def _signature(self, at: int) -> int:
        line = self._lines[at]
        if _DEVICE.fullmatch(line):
            return at + 1
        if line == "--" and at > self._first:
            # Without its space, it may only divide one thought from the next.
            if self._raw[at] != "--" or self._is_detail(self._next(at + 1)):
                ends = (n for n in range(at + 1, self._count) if self._ends_signature(n))
                return next(ends, self._count)
        elif at > self._first and _CLOSING.fullmatch(line.rstrip(",.!")):
            name = self._next(at + 1)
            if _PERSON.fullmatch(self._line(name).strip("*")) and not self._ends_signature(name):
                lines = range(name + 1, min(name + _LONGEST, self._count))
                return next(
                    (n for n in lines if self._ends_signature(n) or not self._is_detail(n)), lines.stop
                )
        return 0

    def _ends_signature(self, at: int) -> bool:
        line = self._lines[at]
        return bool(line and (_POSTSCRIPT.match(line) or self._quoted_lines(at)))

    def _is_detail(self, at: int) -> bool:
        """Whether a line is a name, a title, an address or a motto, and not a sentence."""
        line = self._line(at)
        if _MOTTO.fullmatch(line):
            return True
        small = len(_SMALL_WORD.findall(line))
        ends = line.endswith(("!", "?", " /s")) or (line.endswith(".") and (small or line.isupper()))
        return len(line) <= 100 and not ends and (small < 2 or 2 * small < len(line.split()))

    def _footer(self, at: int) -> int:
        if at == self._first:
            return 0
        if _NOTICE.match(self._lines[at]):
            return self._paragraph_end(at)
        if not _LEGAL_START.match(self._lines[at]):
            return 0
        end = self._paragraph_end(at)
        terms = {term.lastindex for term in _LEGAL_TERMS.finditer(" ".join(self._lines[at:end]))}
        return end if len(terms) > 1 else 0

    def _code(self, at: int) -> int:
        """Prose is indented too, so half of the lines must look like code."""
        end = at
        while end >= self._prose and self._line(end) and self._raw[end].startswith(("    ", "\t")):
            end += 1
        if end > at and 2 * sum(bool(_CODE_LINE.search(line)) for line in self._lines[at:end]) >= end - at:
            return end
        self._prose = max(self._prose, end)
        return 0
