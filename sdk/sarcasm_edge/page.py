"""The frame of a self-contained HTML page, which can load nothing and run no script but its own."""

import base64
import hashlib
import html
import re

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; color: #1c1c1c; background: #fff }
table { border-collapse: collapse; width: 100%; margin: 1rem 0 }
th, td { text-align: left; vertical-align: top; padding: .35rem .6rem; border-bottom: 1px solid #ddd }
small { color: #595959 }
svg { max-width: 100%; height: auto }
.text { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext }
"""
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


def showable(text: str) -> str:
    return _UNSHOWABLE.sub("\ufffd", text)


def escape(text: object) -> str:
    return html.escape(showable(str(text)))


def page(title: str, body: str, style: str = "", script: str = "") -> str:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    if script:
        policy += (
            f"; script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
        )
        body += f"\n<script>{script}</script>"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(title)}</title><style>{_STYLE}{style}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{body}\n</body></html>\n"
    )
