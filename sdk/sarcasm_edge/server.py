"""A detector behind JSON-RPC 2.0, one message to a line."""

import inspect
import json
import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import IO, Any

from sarcasm_edge.detector import Detector
from sarcasm_runtime.errors import InputError, SarcasmError

METHODS = ("classify", "explain", "sentiment", "compare", "learn", "forget")
# A lone surrogate counts as the replacement character does, which is what most encoders make of it.
OFFSETS: dict[str, Callable[[str], int]] = {
    "codepoints": len,
    "utf16": lambda text: len(text.encode("utf-16-le", "surrogatepass")) // 2,
    "utf8": lambda text: len(text.encode("utf-8", "surrogatepass")),
}
MAX_LINE = 16_000_000  # bytes
_PARSE, _REQUEST, _METHOD, _PARAMS, _INTERNAL, _FAILED = -32700, -32600, -32601, -32602, -32603, -32000

Message = dict[str, Any]


class Server:
    def __init__(self, detector: Detector, offsets: str = "codepoints") -> None:
        self._methods = {name: getattr(detector, name) for name in METHODS}
        self._signatures = {name: inspect.signature(method) for name, method in self._methods.items()}
        self._length = OFFSETS[offsets]

    def run(self, requests: IO[bytes], responses: IO[bytes]) -> None:
        """Answer each line as it comes, until the input closes."""
        for line in _lines(requests):
            if answer := self._answer(line):
                # ASCII alone, so that no reader's encoding or idea of a line break matters.
                responses.write(json.dumps(answer, separators=(",", ":")).encode("ascii") + b"\n")
                responses.flush()

    def _answer(self, line: bytes | None) -> Message | list[Message] | None:
        if line is None:
            return _error(None, _REQUEST, f"a message may have at most {MAX_LINE:,} bytes")
        try:
            # .NET's writers start with a byte-order mark.
            if not (text := line.decode("utf-8-sig").strip()):
                return None
            message = json.loads(text, parse_float=_finite, parse_constant=_finite)
        except (ValueError, RecursionError) as error:
            return _error(None, _PARSE, f"the line is not JSON in UTF-8: {error}")
        if isinstance(message, list) and message:
            return [answer for answer in map(self._respond, message) if answer]
        return self._respond(message)

    def _respond(self, request: Any) -> Message | None:
        if not isinstance(request, dict):
            return _error(None, _REQUEST, "a request must be a JSON object")
        if type(identifier := request.get("id")) not in (str, int, float, type(None)):
            return _error(None, _REQUEST, "an id must be a string or a number")
        name, params = request.get("method"), request.get("params", {})
        if request.get("jsonrpc") != "2.0" or not isinstance(name, str):
            return _error(identifier, _REQUEST, 'a request needs "jsonrpc": "2.0" and the name of a "method"')
        if not isinstance(params, dict | list):
            return _error(identifier, _REQUEST, '"params" must be an object or an array')
        response = self._call(identifier, name, params)
        return response if "id" in request else None

    def _call(self, identifier: object, name: str, params: Message | list[Any]) -> Message:
        if name not in self._methods:
            return _error(identifier, _METHOD, f"unknown method {name[:60]!r}; use {', '.join(METHODS)}")
        signature = self._signatures[name]
        try:
            given = signature.bind(**params) if isinstance(params, dict) else signature.bind(*params)
        except TypeError as error:
            return _error(identifier, _PARAMS, f"{error}; {name} takes {', '.join(signature.parameters)}")
        try:
            result = self._methods[name](*given.args, **given.kwargs)
        except (TypeError, InputError) as error:
            return _error(identifier, _PARAMS, str(error))
        except SarcasmError as error:
            return _error(identifier, _FAILED, str(error), {"type": type(error).__name__})
        except Exception as error:  # the app's other requests still deserve their answers
            return _error(identifier, _INTERNAL, repr(error))
        if hasattr(result, "to_dict"):
            result = result.to_dict()
            self._recount(result.get("evidence", ()), given.arguments.get("text", ""))
        return {"jsonrpc": "2.0", "id": identifier, "result": result}

    def _recount(self, evidence: list[Message], text: str) -> None:
        offset = cache(lambda position: self._length(text[:position]))
        for item in evidence:
            item["start"], item["end"] = offset(item["start"]), offset(item["end"])


def _lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """None stands for a line over the limit, whose rest is read and dropped."""
    while line := stream.readline(MAX_LINE + 1):
        if len(line) <= MAX_LINE or line.endswith(b"\n"):
            yield line
            continue
        yield None
        while line and not line.endswith(b"\n"):
            line = stream.readline(MAX_LINE)


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number[:20]} is not a finite number")
    return value


def _error(identifier: object, code: int, message: str, data: Message | None = None) -> Message:
    error = {"code": code, "message": message} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "id": identifier, "error": error}
