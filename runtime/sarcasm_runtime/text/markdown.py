"""Remove Markdown's marks and chat programs' mentions, and mend hard-wrapped lines.

Markdown libraries give no offsets within a line, so these are patterns. Each stops at the next mark of
its own kind or after a fixed length, which keeps the time linear.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from sarcasm_runtime.text.edits import Change, Edited

CODE_BLOCK = re.compile(
    r"(?<!`)(?P<fence>`{3,6})(?!`)(?s:.*?)(?P=fence)"
    r"|(?<![^\n])(?:```[\w+#-]*\n(?s:.*)|~~~[\w+#-]*(?:\n(?!~~~)[^\n]*)+\n~~~(?![^\n]))"
)
# A backtick beside a letter is an apostrophe, as in it`s.
CODE_SPAN = re.compile(r"(?<![\w`])(?P<ticks>``?)(?P<code>[^`\n]+)(?P=ticks)(?![\w`])")
NAME = re.compile(r"\w[\w.-]*(?:\(\))?")  # code this short is one of its sentence's words

_ITEM = r"(?:[-*+•]|\d{1,2}[.)]|#{1,6}(?! of\b))[ \t]+(?:\[[ xX]\] )?(?=\S)"
_RULE = r"(?=[-=*_|: ]{3})[|: ]*[-=*_][-=*_|: ]*$"
_DEFINITION = r"\[[^\[\]\n]+\]: +<?(?:https?:|mailto:)[^\n]*"
_STARTS_BLOCK = re.compile(rf"{_ITEM}|{_RULE}|{_DEFINITION}|\|")
_STANDS_ALONE = re.compile(rf"#{{1,6}} |{_RULE}|\|")
_LINE_MARKS = re.compile(
    rf"^[ \t]{{0,12}}(?:{_RULE}|{_DEFINITION}|{_ITEM}|(?P<row>\|[^\n]*\|$))", re.MULTILINE
)
_LINK = re.compile(
    r"(?P<image>!)?\[(?P<label>[^\[\]\n]*)\]"
    r"""(?:\((?=<?[\w#./-]*[:/.#])(?:[^\s()]|\([^\s()]{0,200}\)){1,2000}(?: "[^"\n]{0,200}")?\)"""
    r"|\[\d{1,3}\])"
    r"|\[(?:cid|image):[^\[\]\n]*\]"
    r"|<(?P<address>(?:https?://|mailto:|tel:)[^\s<>|]+)(?:\|(?P<shown>[^<>\n]*))?>"
    r"|<#\w+(?:\|(?P<channel>[^<>\n]*))?>"
    r"|<a?:(?P<emoji>\w+):\d+>"
)
_ONE_MENTION = r"(?:<(?:@[!&]?[\w.-]+|!(?:here|channel|everyone|subteam\^\w+))(?:\|[^<>\n]*)?>|\[~[\w.:-]+\])"
_MENTIONS = re.compile(rf"{_ONE_MENTION}(?:,? {_ONE_MENTION})*(?P<pause>[,:]? ?)")
_GOES_ON = re.compile(r"'s\b|(?:is|was|has|had|and)\b(?! (?:it|this|that|there|the|anyone)\b)")
_PAIRED = [
    re.compile(rf"(?<![\w\\{mark}])({mark}{{{count}}})(?=[^\s{mark}])[^{mark}\n]*(?<=\S)(\1)(?![\w{mark}])")
    for mark, count in (("*", "2,3"), ("_", "1,3"), ("~", "1,2"), ("|", "2"))
    for mark in [re.escape(mark)]
]
_NESTED_BOLD = re.compile(r"(?<![\w*])(\*\*)(?=[^\s*])(?:[^*\n]|\*(?!\*)){1,1000}(?<=\S)(\*\*)(?![\w*])")
_SPOILER = re.compile(r"(>!)[^<>\n]+(!<)")
# Stars round a word or a phrase are the author's stress, and stay. Round a sentence they are italics.
_ITALIC_SENTENCE = re.compile(r"(?<![\w*])(\*)(?=[^\s*])(?=[^*\s]* )[^*\n]*[.!?](\*)(?![\w*])")
_ITALIC_LINE = re.compile(r"^(\*)(?=[^\s*])(?=(?:[^*\s]+ ){3})[^*\n]*(?<=\S)(\*)$", re.MULTILINE)
_ESCAPE = re.compile(r"(?<![¯:\\])\\(?=[*_~\[\]#>|!])")
_LINE = re.compile(r"[^\n]+")
_NARROWEST = 30  # columns; nothing wraps text more tightly


def unwrap(edited: Edited) -> None:
    """Join the lines of a sentence that was wrapped to fit a width."""
    paragraphs: list[list[tuple[int, str]]] = []
    end = -2
    for line in _LINE.finditer(edited.text):
        if text := line[0].strip():
            if line.start() > end + 1:
                paragraphs.append([])
            paragraphs[-1].append((line.end() - len(line[0].lstrip()), text))
            end = line.end()
    edited.change([change for lines in paragraphs for change in _joins(lines)])


def _joins(lines: list[tuple[int, str]]) -> Iterator[Change]:
    width = max(_NARROWEST, *(len(text) for _, text in lines))
    for (start, line), (following, rest) in pairwise(lines):
        if _STARTS_BLOCK.match(rest) or _STANDS_ALONE.match(line):
            continue
        # Wrapping is not always greedy, and the margin may have held quote marks.
        full = len(line) + 1 + len(rest.partition(" ")[0]) > 0.9 * width
        if full or (rest[0].islower() and line[-1] not in ".!?"):
            hyphenated = line[-1] == "-" and line[-2:-1].isalnum()
            yield start + len(line), following, "" if hyphenated else " "


def remove_marks(edited: Edited) -> None:
    edited.change([(*m.span(), m["code"]) for m in CODE_SPAN.finditer(edited.text)])
    edited.change([change for match in _LINE_MARKS.finditer(edited.text) for change in _line_mark(match)])
    if "[" in edited.text or "<" in edited.text:
        for _ in range(2):  # a picture may be a link's label
            edited.change([change for match in _LINK.finditer(edited.text) for change in _link(match)])
        edited.rewrite(_MENTIONS, _mention)
    for pattern in (_NESTED_BOLD, *_PAIRED, _SPOILER, _ITALIC_SENTENCE, _ITALIC_LINE):
        edited.change([(*match.span(side), "") for match in pattern.finditer(edited.text) for side in (1, 2)])
    edited.rewrite(_ESCAPE, lambda _: "")


def _line_mark(match: re.Match[str]) -> list[Change]:
    if not match["row"] or match["row"].startswith("||"):
        return [] if match["row"] else [(*match.span(), "")]
    return [(at, at + 1, "\n") for at in range(*match.span()) if match.string[at] == "|"]


def _link(match: re.Match[str]) -> list[Change]:
    """Only what a reader sees of it stays."""
    start, end = match.span()
    glued = match.string[start - 1 : start].strip()  # as Outlook writes a target after its label
    if match["label"] and match[0].endswith("]") and glued.isalnum():
        return []  # an index, as in cells[1][2]
    kept = next((name for name in ("label", "shown", "channel", "emoji") if match[name]), None)
    if not kept and match["address"] and not glued:
        kept = "address"
    if not kept or match["image"]:
        return [(start, end, "")]
    return [(start, match.start(kept), ""), (match.end(kept), end, "")]


def _mention(match: re.Match[str]) -> str:
    """One that stands outside a sentence only says whom it is for."""
    text, (start, end) = match.string, match.span()
    before = text[max(0, start - 3) : start].rstrip(" ")[-1:]
    opens = before in ("", "\n") and (match["pause"].strip() or not _GOES_ON.match(text, end))
    closes = before in (".", "!", "?") and text[end : end + 1] in ("", "\n")
    return "" if (opens or closes) and end - start < len(text) else f"@user{match['pause']}"
