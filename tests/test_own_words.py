"""What is left of a message once it is only its author's words, and where that came from."""

import random

import pytest

from hostile import PIECES
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.own_words import OwnWords

MINE, THEIRS = "The new key works.", "Oh joy, another flat tyre."
STAMP = "On Tue, 4 Jun 2024 at 09:12, Kim Ray <kim@example.com> wrote:"
HEADER = "From: Kim Ray\nSent: 4 June 2024\nTo: Help\nSubject: Tyre"
LEGAL = "This e-mail is confidential and intended solely for the addressee.\nIf it came in error, delete it."
MARKUP = [
    *"<p> </p> <br> <div> </div> <b> </b> <blockquote> </blockquote> <pre> </pre> <code> </code>".split(),
    *"<style> </style> <script> </script> <title> <!-- --> <![endif]> <![x".split(),
    *"<td> <a < > & &#x27; &nbsp;".split(),
    *"** __ * _ ~~ ` ``` ~~~ | [ ] ](http://a.b) <@U1> <#C1|x> <http://a.b|c> \\ # &gt;".split(),
    *[
        '<a href="x>y">',
        '<div class="gmail_signature">',
        "\n> ",
        "\n- ",
        "\n-- \n",
        "\n    x = 1;",
        "\n---\n",
    ],
    *[f"\n{STAMP}\n", f"\n{HEADER}\n", f"\n{LEGAL}\n", "\nRegards,\nKim\n", " -----Original Message----- "],
]


def messages(count, seed):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES + MARKUP, k=chance.randint(1, 30))) for _ in range(count)]


def left(text):
    return Normalised(OwnWords(text), 1).text


@pytest.mark.parametrize(
    "text",
    [
        "I <3 this, and a < b but c > d",
        "if x <b and y> z then stop",
        "That was *really* quick",
        "Wrap it in a <div> or a <span>",
        "Write to <kim@example.com> about List<String>",
        "<sarcasm>Fine.</sarcasm>",
        "Nice one </s>",
        "2 * 3 * 4 and 2 ** 8, f**k, my_var_name, cells[1][2]",
        "it`s late and it isn`t here ¯\\_(ツ)_/¯",
        "Hello\n>.< late again\n>5 hours now",
        "Booked:\nFrom: Leeds\nTo: York\nDate: 3 May\n\nIt never came.",
        "It broke.\n--\nAnd now it has broken again, for the third time.",
        "It broke.\n\nThis message is confidential? Tell that to everyone you copied.",
        "It broke.\n\nSent from my iPhone because the laptop you sold me is dead.",
        "Hello,\n\n    This paragraph is only indented.",
        "It broke.\n\nThanks for nothing,\nKim",
        f"> {THEIRS}",
    ],
)
def test_plain_text_loses_nothing(text):
    assert (OwnWords(text).text, OwnWords(text).skipped) == (text, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<p class="a>b"><span>It&#39;s <b>o</b>n\r\n  time<o:p></o:p></span></p>', "It's on time"),
        ("<!DOCTYPE html><title>T</title><style>a>b{}</style><!-- <b> -->A<script>1<2</script>", "A"),
        ("<p>One.</p>\n<p>Two.<br>\nThree.</p>", "One.\n\nTwo.\nThree."),
        ("<div>One.</div><div><br></div><div>Two.</div>", "One.\n\nTwo."),
        ("<p>Use &lt;b&gt; if a < b</p>", "Use <b> if a < b"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        (f"<blockquote>{THEIRS}</blockquote>", THEIRS),
        ("## Title\n- **one** and __two__\n1. ~~three~~ _four_", "Title\none and two\nthree four"),
        ("**a *b* c** *Whole sentence here.*", "a *b* c Whole sentence here."),
        ('See [this page](https://a.b/c_(d) "t") ![logo](x.png)[![b](b.svg)](http://c.d)', "See this page"),
        ("See [it][1]\n\n[1]: https://a.b", "See it"),
        ("Run `make` or <code>make()</code>", "Run make or make()"),
        ("<@U1>, <!here> ask <@!22> in <#C3|help> or <http://a.b|here>. <@U4>", "ask @user in help or here."),
        ("<@U1> is away", "@user is away"),
        ("A line that a mail program broke when\nI sent it on its three-\nday trip.", None),
        ("Hi Kim\nFirst point\nSecond point", "Hi Kim\nFirst point\nSecond point"),
    ],
)
def test_markup_goes_and_words_stay(text, expected):
    assert left(text) == (expected or text.replace("-\n", "-").replace("\n", " "))


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (f"> {THEIRS}\n{MINE}", "quote"),
        (f"&gt;{THEIRS}\n\n{MINE}", "quote"),
        (f"Kim wrote:\n> {THEIRS}\n>\n>> Older.\n\n{MINE}", "quote"),
        (f"{MINE}\r\n\r\n{STAMP}\r\n\r\n{THEIRS}\r\n\r\nSent from my iPad", "quote"),
        (f"{MINE}\n\n{STAMP[:40]}\n{STAMP[40:]}\n> {THEIRS}", "quote"),
        (f"{MINE} {STAMP} {THEIRS}", "quote"),
        (f"On Monday your agent wrote:\n{THEIRS}\n\n{MINE}", "quote"),
        (f"{MINE}\n________\n{HEADER}\n\n{THEIRS}\n\n{HEADER}\n\nOlder.", "quote"),
        (f"{MINE}\n\n---------- Forwarded message ---------\n{HEADER}\n\n{THEIRS}", "quote"),
        (f"<div>Kim wrote:</div><blockquote><p>{THEIRS}</p></blockquote><div>{MINE}</div>", "quote"),
        (f"<p>{MINE}</p><hr><div><b>From:</b> K<br><b>Sent:</b> x<br>To: y</div><p>{THEIRS}</p>", "quote"),
        (f"{MINE}\n-- \nKim\n{THEIRS}", "signature"),
        (f'{MINE}\n\nBest regards,\n\nKim Ray\nHead of Sales\n\n"{THEIRS}"', "signature"),
        (f"{MINE}\nSent from my iPhone", "signature"),
        (f'<div>{MINE}</div><div class="gmail_signature">{THEIRS}</div>', "signature"),
        (f"{MINE}\n\n{LEGAL}", "footer"),
        (f"{MINE}\n\nCheers\nKim\n\n{LEGAL}\n\n> {THEIRS}", "signature footer quote"),
        (f"```html\n<div>{THEIRS}\n```\n{MINE}", "code"),
        (f"{MINE}\n```\n{THEIRS}", "code"),
        (f"{MINE} `{THEIRS}`", "code"),
        (f"{MINE}\n\n    say('{THEIRS}')\n    x = 1", "code"),
        (f"<pre><code><i>#</i> {THEIRS}</code></pre><p>{MINE}</p>", "code"),
    ],
)
def test_other_peoples_words_are_skipped(text, kinds):
    own = OwnWords(text)
    assert left(text) == MINE
    assert [span.kind for span in own.skipped] == [f"skipped_{kind}" for kind in kinds.split()]
    assert not any(MINE in text[start:end] for start, end, _ in own.skipped)
    assert left(own.quoted) == (THEIRS if "quote" in kinds else "")
    assert OwnWords(text, verbatim=True).text == text


@pytest.mark.parametrize("after", ["P.S. It broke", "And then it broke again."])
def test_words_after_a_sign_off_are_read(after):
    assert left(f"{MINE}\n\nThanks,\nKim\n\n{after}") == f"{MINE}\n\n{after}"


def test_every_letter_leads_back_to_itself():
    for text in messages(1500, seed=1):
        own, reached = OwnWords(text), 0
        assert all(0 <= start < end <= len(text) for start, end, _ in own.skipped)
        for at, letter in enumerate(own.text):
            if letter.isalnum():
                start, end = own.source_span(at, at + 1)
                assert reached <= start < end <= len(text)
                assert text[start:end] == letter or text[start] in "<`"  # a mention, or a name in code
                assert not any(first <= start < last for first, last, _ in own.skipped)
                reached = start


@pytest.mark.parametrize("opening", ["<div>", "<blockquote>", "<b><i>"])
def test_depth_is_no_limit(opening):
    assert left(opening * 8_000 + MINE) == MINE
