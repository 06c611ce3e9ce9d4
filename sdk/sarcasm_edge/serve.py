"""The `sarcasm serve` command."""

import sys
from typing import Any

import click

from sarcasm_edge import commands
from sarcasm_edge.detector import Detector
from sarcasm_edge.server import OFFSETS, Server

_EXAMPLE = """echo '{"jsonrpc":"2.0","id":1,"method":"classify","params":["Oh good."]}' | sarcasm serve"""


@click.command(epilog=commands.examples(_EXAMPLE, strategies=True))
@click.option(
    "--offsets",
    type=click.Choice(list(OFFSETS)),
    default="codepoints",
    show_default=True,
    help="The unit of evidence's start and end. JavaScript, C# and Java count in utf16.",
)
@commands.detector
def serve(offsets: str, **settings: Any) -> None:
    """Answer another program's requests, as its child process.

    It speaks JSON-RPC 2.0 on standard input and output, one message to a line, and exits when the
    input closes. The methods are classify, explain, sentiment, compare, learn and forget.
    """
    if not (sys.stdin and sys.stdout):
        raise click.ClickException("serve needs standard input and output; start it with a pipe for each")
    with Detector(**settings) as detector:
        detector.warmup()
        Server(detector, offsets).run(sys.stdin.buffer, sys.stdout.buffer)
