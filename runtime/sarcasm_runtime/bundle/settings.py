"""What a manifest says of each part: its files, and the settings that the runtime reads."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, get_args, get_origin


@dataclass(frozen=True, kw_only=True)
class Part:
    files: list[str]
    provenance: dict[str, Any] = field(default_factory=dict)  # the other keys, such as parity reports

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        kinds = {each.name: each.type for each in fields(cls)}
        settings = {key: value for key, value in stored.items() if key in kinds}
        for key, value in settings.items():
            if not _is_a(value, kinds[key]):
                raise ValueError(f"a part's {key!r} cannot be {value!r}")
        return cls(**settings, provenance={key: stored[key] for key in stored if key not in kinds})

    def to_dict(self) -> dict[str, Any]:
        settings = {key: value for key, value in asdict(self).items() if value is not None}
        provenance: dict[str, Any] = settings.pop("provenance")
        return settings | provenance


@dataclass(frozen=True, kw_only=True)
class NetworkPart(Part):
    max_tokens: int


@dataclass(frozen=True, kw_only=True)
class GraphsPart(NetworkPart):
    hidden: int
    after: int | None = None  # the encoder's segment whose states it reads; None if it reads token ids


@dataclass(frozen=True, kw_only=True)
class EncoderPart(GraphsPart):
    depths: list[int]  # the layers that have run when each segment ends
    shares: list[float] | None = None  # and the share of the work; None if the layers are all alike
    context_tokens: int = 0  # the most that it reads of earlier turns; 0 if it was not trained to


@dataclass(frozen=True, kw_only=True)
class TaggerPart(GraphsPart):
    labels: list[list[str]]


@dataclass(frozen=True, kw_only=True)
class NeighboursPart(Part):
    k: int = 5  # the nearest texts of each class that vote


@dataclass(frozen=True, kw_only=True)
class ReasonerPart(Part):
    seconds: float
    new_tokens: int
    answer: list[int]
    insist: list[int]
    stops: list[int]
    fusion: dict[str, float | bool]


KINDS: dict[str, type[Part]] = {
    "encoder": EncoderPart,
    "small": EncoderPart,
    "tagger": TaggerPart,
    "neighbours": NeighboursPart,
    "reasoner": ReasonerPart,
    "gradient": NetworkPart,
}


def companion(encoder: str, kind: str) -> str:
    """The name of the part that holds an encoder's "head", "topic" or "sentiment"."""
    return kind if encoder == "encoder" else f"{encoder}-{kind}"


def _is_a(value: Any, kind: Any) -> bool:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_is_a(item, inner[-1]) for item in items)
    if inner:
        return any(_is_a(value, each) for each in inner)
    return isinstance(value, int | float if kind is float else kind)
