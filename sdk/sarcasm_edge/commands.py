"""What the three commands share: their options, and how a failure ends them."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from sarcasm_edge.detector import Detector
from sarcasm_edge.terminal import escaped, note
from sarcasm_runtime.errors import DeviceError, SarcasmError
from sarcasm_runtime.execution.devices import Device
from sarcasm_runtime.judging.strategies import STRATEGIES

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)
_STRATEGIES = {
    "cascade": "Cheap checks first, and the main model where they are unsure.",
    "quick": "Stops at the small model: faster, and a little less accurate.",
    "symbolic": "Word patterns alone: the fastest, but misses most sarcasm.",
    "neural": "The main model on every text.",
    "structure": "The order of positive, negative and other tagged phrases.",
    "fusion": "The main model, and a --reasoner for the hard cases.",
    "witnesses": "Answers only if the main model and word patterns agree.",
}


class Program(click.Group):
    """Ends with status 1 and one line for a failure, and quietly for a closed pipe."""

    def __init__(self, *arguments: Any, extra: str = "", **settings: Any) -> None:
        """`extra` names the install extra that brings a module found to be missing."""
        super().__init__(*arguments, **settings)
        self._extra = extra

    def main(self, *arguments: Any, **settings: Any) -> Any:
        # On Windows, click would expand ~, $NAME, %NAME% and * in every argument, texts included.
        return super().main(*arguments, **{"windows_expand_args": False, **settings})

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
            )
        _unwind_on_signals(ctx)
        try:
            result = super().invoke(ctx)
            if sys.stdout:
                sys.stdout.flush()
            return result
        except BrokenPipeError:
            # Or Python would complain as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (SarcasmError, OSError) as error:
            raise click.ClickException(escaped(str(error))) from error
        except ModuleNotFoundError as error:
            if not self._extra:
                raise
            raise click.ClickException(
                f'this needs {error.name}; in the project\'s folder, run: pip install ".[{self._extra}]"'
            ) from error


def _unwind_on_signals(ctx: click.Context) -> None:
    """Being told to stop unwinds the command, so that it takes its unfinished files with it."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, lambda received, _: sys.exit(128 + received))
            ctx.call_on_close(partial(signal.signal, number, signal.SIG_DFL))


def _encoding(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), "utf-8" if name is None else name)
    except LookupError as error:
        raise click.BadParameter(f"unknown encoding {name!r}; try utf-8, cp1252 or shift_jis") from error
    return name


def _device(ctx: click.Context, parameter: click.Parameter, name: str) -> str:
    try:
        Device.parse(name)
    except DeviceError as error:
        raise click.BadParameter(str(error)) from error
    return name


def options(*decorators: Decorator) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def examples(*lines: str, strategies: bool = False) -> str:
    """The end of a command's help. click does not rewrap a paragraph that starts with \\b."""
    blocks = {
        "Strategies": [f"{name:<10} {_STRATEGIES[name]}" for name in STRATEGIES if strategies],
        "Examples": lines,
    }
    return "\n\n".join("\n  ".join([f"\b\n{title}:", *rows]) for title, rows in blocks.items() if rows)


def open_detector(settings: dict[str, Any]) -> Detector:
    """For commands that only read the memory, where a new one is most likely a mistyped name."""
    is_new = settings["memory"] and not os.path.exists(settings["memory"])
    opened = Detector(**settings)
    if is_new:
        note(f"Warning: {settings['memory']} did not exist, so a new, empty memory was made.")
    return opened


version = click.version_option(package_name="sarcasm-edge")
bundle = click.option("--bundle", type=PATH, help="A bundle's folder. [default: the shipped one]")
device = click.option(
    "--device",
    default="cpu",
    callback=_device,
    show_default=True,
    help="cpu, auto, cuda, tensorrt or cuda:1.",
)
threads = click.option("--threads", type=click.IntRange(1), help="CPU threads. [default: up to 4]")
threshold = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="The least sarcastic score. [default: the bundle's]",
)
reasoner = click.option("--reasoner", type=PATH, help="A reasoner's folder, for fusion or witnesses.")
column = click.option("--column", metavar="NAME", help="The column that holds the text.")
encoding = click.option(
    "--encoding", metavar="NAME", callback=_encoding, help="The input's text encoding. [default: detected]"
)
context = click.option(
    "--context",
    "turns",
    metavar="TEXT",
    multiple=True,
    help="The message being answered. Repeat it for several turns, oldest first.",
)
label_column = click.option("--label-column", metavar="NAME", help="The column that holds the label.")
data = click.option(
    "--data",
    type=PATH,
    default="corpora",
    envvar="SARCASM_DATA",
    show_default=True,
    show_envvar=True,
    help="The folder of public corpora.",
)
detector = options(
    bundle,
    click.option(
        "--strategy",
        type=click.Choice(list(STRATEGIES)),
        default="cascade",
        show_default=True,
        metavar="NAME",
        help="How to judge a text; see below.",
    ),
    device,
    threads,
    threshold,
    click.option("--memory", type=PATH, help="The file of corrections."),
    click.option("--lexicon", type=PATH, help="A polarity lexicon, for --strategy witnesses."),
    reasoner,
    click.option("--verbatim", is_flag=True, help="Also judge markup, quoted replies, signatures and code."),
)
