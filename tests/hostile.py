"""Awkward text for the property tests."""

import random

PIECES = [
    *["great", "broke", "Oh", "thanks", "measure", "sure", "it", "the", "love", "İstanbul", "STRASSE", "ß"],
    *[" "] * 12,
    *["  ", "\n", "\n\n", "\r\n", "\t", "\xa0", "\u3000", "\u2028", "\x00", "\x1b[31m", "\x85"],
    *[".", "!!!", "?", "...", "…", ",", "’", "“", "`", "&amp;", "#not", " /s", "</s>"],
    *["<mask>", "@sam", "@a @b"],
    *["https://example.org/a?b=1", "e\u0301", "ﬁ", "ﷺ", "Ｗｏｗ", "ｶﾞ", "´", "¨"],
    *["\u200b", "\ufeff", "\u202e"],
    *["😂", "👩\u200d👩\u200d👧", "❤\ufe0f", "🇬🇧", "\ud83d", "\udc00"],
    *["最高", "sooooooo", "x7" * 30, "🙂🙃" * 9],
]  # fmt: skip


def samples(count, longest=30, seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.randint(0, longest))) for _ in range(count)]
