"""A recipe: the TOML file that says how a bundle is built. `docs/export.md` lists its keys."""

import tomllib
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from sarcasm_runtime.errors import InputError

FOLDER = Path(__file__).parent / "recipes"
Amounts = dict[str, float]  # corpus name to passes over its training split


@dataclass(frozen=True)
class Phase:
    corpora: Amounts
    rate: float = 5e-4
    rank: int = 16
    frozen_layers: int = 0
    wrap: float = 0.0
    millions: float = 0.0
    imitation: float = 0.0
    unlabelled: Amounts = field(default_factory=dict)
    unrelated_context: float = 0.0
    sentiment: float = 0.0
    embeddings: bool = False
    batch_tokens: int = 512
    final_rate: float = 0.0
    offsets: Amounts = field(default_factory=dict)
    tags: Amounts = field(default_factory=dict)
    from_end: bool = False
    plain: Amounts = field(default_factory=dict)


@dataclass(frozen=True)
class Teacher:
    model: str
    phases: list[Phase]


@dataclass(frozen=True)
class Student:
    model: str
    phases: list[Phase]
    exits: list[int] = field(default_factory=list)
    vocabulary: int = 0
    layers: list[int] = field(default_factory=list)
    averaged: int = 1


@dataclass(frozen=True)
class Symbolic:
    corpora: Amounts
    witness: Amounts = field(default_factory=dict)
    treebanks: list[str] = field(default_factory=list)
    features: int = 30_000


@dataclass(frozen=True)
class Neighbours:
    corpora: Amounts
    paraphrase_model: str = ""
    per_class: int = 2_000


@dataclass(frozen=True)
class Tagger:
    model: str
    corpora: Amounts
    structure: Amounts = field(default_factory=dict)
    layers: int = 1
    width: int = 0
    rate: float = 1e-3
    rank: int = 32
    unseen: float = 0.0


@dataclass(frozen=True)
class Calibration:
    corpora: list[str]
    max_false_alarms: Amounts = field(default_factory=dict)
    recall_kept: float = 0.98
    long_texts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    name: str
    student: Student
    symbolic: Symbolic
    neighbours: Neighbours
    calibration: Calibration
    teacher: Teacher | None = None
    small: Student | None = None
    tagger: Tagger | None = None
    language: str = "en"
    files: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.calibration.max_false_alarms.keys() - self.calibration.corpora:
            raise InputError(f"`max_false_alarms` names {name!r}, which is not among `calibration.corpora`")
        student = self.student
        if student.model == "teacher" and not self.teacher:
            raise InputError('a student with model = "teacher" needs a `teacher`')
        if any(phase.imitation for phase in student.phases) and not (
            student.model == "teacher" and student.exits
        ):
            raise InputError('`imitation` needs a student with model = "teacher", and early exits')
        untaught = self.teacher.phases if self.teacher else student.phases
        if any(phase.unlabelled for phase in untaught):
            raise InputError("`unlabelled` text needs a teacher to score it")
        if self.small and (self.small.exits or any(phase.imitation for phase in self.small.phases)):
            raise InputError("the small encoder takes neither `exits` nor `imitation`")

    @property
    def corpora(self) -> list[str]:
        """Every corpus that the recipe reads for sarcasm."""
        phases = [
            phase for model in (self.teacher, self.student, self.small) if model for phase in model.phases
        ]
        named = [amounts for phase in phases for amounts in (phase.corpora, phase.unlabelled)]
        named += [self.symbolic.corpora, self.symbolic.witness, self.neighbours.corpora]
        named += [self.tagger.structure if self.tagger else {}]
        return sorted({*self.calibration.corpora, *self.calibration.long_texts}.union(*named))


def load(name: str) -> Recipe:
    """Read a recipe file, or one of the packaged recipes by its name."""
    path = Path(name) if Path(name).is_file() else FOLDER / f"{name}.toml"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in FOLDER.glob("*.toml")))
        raise InputError(f"{name} is neither a recipe file nor a packaged recipe ({known})")
    try:
        recipe: Recipe = _checked(tomllib.loads(path.read_text(encoding="utf-8")), Recipe, "recipe")
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    recipe.files.update({key: str(path.parent / file) for key, file in recipe.files.items()})
    return recipe


def _checked(value: Any, kind: Any, where: str) -> Any:
    if isinstance(kind, UnionType):
        kind = get_args(kind)[0]
    outer = dict if is_dataclass(kind) else get_origin(kind) or kind
    accepted: Any = (int, float) if outer is float else outer
    if not isinstance(value, accepted):
        raise ValueError(f"{where} must be of type {outer.__name__}, not {value!r}")
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        for key in value.keys() - hints.keys():
            raise ValueError(f"{where} has no setting {key!r}; it takes {', '.join(hints)}")
        for part in fields(kind):
            if part.name not in value and part.default is part.default_factory is MISSING:
                raise ValueError(f"{where} needs {part.name!r}")
        return kind(**{key: _checked(value[key], hints[key], f"{where}.{key}") for key in value})
    if outer is list:
        return [_checked(item, get_args(kind)[0], where) for item in value]
    if outer is dict:
        return {key: _checked(value[key], get_args(kind)[1], f"{where}.{key}") for key in value}
    return value
