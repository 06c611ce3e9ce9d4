"""Run a recipe's training phases: the teacher's, its labelling, then the student's."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sarcasm_export import mixture
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.neural import checkpoints, pruning, training, vocabulary
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.progress import say
from sarcasm_export.recipe import Phase, Recipe, Teacher
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.errors import InputError

_LABEL_CHUNK = 2_000


def train_teacher(teacher: Teacher, library: Library, work: Workspace) -> Path:
    def start() -> Model:
        return checkpoints.pretrained(teacher.model)

    checkpoint = _phases("teacher", start, teacher.model, teacher.phases, library, {}, work)
    folder = checkpoint.with_suffix("")
    if not folder.exists() and not any(phase.heads or phase.width for phase in teacher.phases):
        # A larger, slower model that `convert` and the latency benchmark's peers can take.
        checkpoints.save_pretrained(
            checkpoints.load(checkpoint), teacher.model, folder.with_suffix(".partial")
        )
        folder.with_suffix(".partial").rename(folder)
    return checkpoint


def teacher_logits(teacher: Teacher, library: Library, work: Workspace) -> tuple[dict[str, float], Path]:
    """The teacher's logit for each text that it labels, and the checkpoint that gave them."""
    checkpoint = train_teacher(teacher, library, work)
    path = work.path("labels.json", checkpoint)
    known = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    texts = mixture.texts_of(library, teacher.labels)
    if missing := [text for text in texts if text not in known]:
        model = checkpoints.load(checkpoint)
        for start in range(0, len(missing), _LABEL_CHUNK):
            say(f"teacher: labelling, {start:,} of {len(missing):,}")
            chunk = missing[start : start + _LABEL_CHUNK]
            known.update(zip(chunk, training.predict_quickly(model, chunk)[:, -1].tolist(), strict=True))
            path.with_suffix(".partial").write_text(json.dumps(known), encoding="utf-8")
            os.replace(path.with_suffix(".partial"), path)
    return {text: known[text] for text in texts}, checkpoint


def train_student(recipe: Recipe, library: Library, work: Workspace) -> Path:
    student = recipe.student
    logits: Mapping[str, float] = {}
    origin: tuple[object, ...] = (student.model, student.exits, student.vocabulary)
    if recipe.teacher:
        logits, checkpoint = teacher_logits(recipe.teacher, library, work)
        origin += (checkpoint.name, recipe.teacher.labels)

    def start() -> Model:
        inherits = recipe.teacher and student.model == "teacher"
        model = checkpoints.load(checkpoint) if inherits else checkpoints.pretrained(student.model)
        model.network.add_exits(student.exits)
        texts = mixture.texts_of(library, dict.fromkeys(student.phases[0].corpora, 1))
        vocabulary.shrink(model, student.vocabulary, texts)
        return model

    return _phases("student", start, origin, student.phases, library, logits, work)


def _phases(
    role: str,
    start: Callable[[], Model],
    origin: object,
    phases: Sequence[Phase],
    library: Library,
    logits: Mapping[str, float],
    work: Workspace,
) -> Path:
    if not phases:
        raise InputError(f"the {role} needs at least one phase")
    previous: Path | None = None
    for number, phase in enumerate(phases, 1):
        own = library.digests(phase.corpora)
        path = work.path(f"{role}{number}.pt", previous or origin, phase, *own)
        say(f"{role}: phase {number} of {len(phases)}{', done before' if path.exists() else ''}")
        if not path.exists():
            groups = mixture.draw(library, phase.corpora, logits, phase.wrap, f"{role}{number}")
            model = checkpoints.load(previous) if previous else start()
            if phase.depth:
                model.network.cut(phase.depth)
            if phase.heads or phase.width:
                sample = [lesson.text for group in groups for lesson in group]
                pruning.narrow(model, sample, phase.heads, phase.width)
            training.fine_tune(model, groups, phase, path.with_suffix(".step"))
            checkpoints.save(model, path)
            path.with_suffix(".step").unlink(missing_ok=True)
        previous = path
    assert previous
    return previous
