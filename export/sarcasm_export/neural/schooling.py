"""Run a recipe's training phases: the teacher's, then the student's."""

from collections.abc import Callable, Sequence
from pathlib import Path

from sarcasm_export import mixture
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.neural import checkpoints, notes, pruning, training, vocabulary
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.progress import say
from sarcasm_export.recipe import Phase, Recipe, Teacher
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.errors import InputError

Reader = Callable[[Sequence[str]], dict[str, notes.Note]]


def train_teacher(teacher: Teacher, library: Library, work: Workspace) -> Path:
    def start() -> Model:
        return checkpoints.pretrained(teacher.model)

    checkpoint = _phases("teacher", start, teacher.model, teacher.phases, library, work)
    folder = checkpoint.with_suffix("")
    if not folder.exists() and not any(phase.millions for phase in teacher.phases):
        # A larger, slower model that `convert` and the latency benchmark's peers can take.
        checkpoints.save_pretrained(
            checkpoints.load(checkpoint), teacher.model, folder.with_suffix(".partial")
        )
        folder.with_suffix(".partial").rename(folder)
    return checkpoint


def train_student(recipe: Recipe, library: Library, work: Workspace) -> Path:
    student = recipe.student
    inherits = recipe.teacher is not None and student.model == "teacher"
    if any(phase.imitation for phase in student.phases) and not (inherits and student.exits):
        raise InputError('`imitation` needs a student with model = "teacher", and early exits')
    origin: tuple[object, ...] = (student.model, student.exits, student.vocabulary)
    if recipe.teacher:
        checkpoint = train_teacher(recipe.teacher, library, work)
        origin += (checkpoint.name,)

    def start() -> Model:
        model = checkpoints.load(checkpoint) if inherits else checkpoints.pretrained(student.model)
        model.network.add_exits(student.exits)
        texts = mixture.texts_of(library, dict.fromkeys(student.phases[0].corpora, 1))
        vocabulary.shrink(model, student.vocabulary, texts)
        return model

    def read(texts: Sequence[str]) -> dict[str, notes.Note]:
        # A student can copy token states only from a teacher with its own tokens and exits.
        teacher = start() if inherits else checkpoints.load(checkpoint)
        return notes.take(teacher, texts, work.path("notes", origin, list(student.phases[0].corpora)))

    return _phases("student", start, origin, student.phases, library, work, read if recipe.teacher else None)


def _phases(
    role: str,
    start: Callable[[], Model],
    origin: object,
    phases: Sequence[Phase],
    library: Library,
    work: Workspace,
    read: Reader | None = None,
) -> Path:
    if not phases:
        raise InputError(f"the {role} needs at least one phase")
    previous: Path | None = None
    for number, phase in enumerate(phases, 1):
        own = library.digests(phase.corpora)
        path = work.path(f"{role}{number}.pt", previous or origin, phase, *own)
        say(f"{role}: phase {number} of {len(phases)}{', done before' if path.exists() else ''}")
        if not path.exists():
            # With a teacher, every phase styles a text alike, so that the notes on it serve again.
            groups = mixture.draw(library, phase.corpora, phase.wrap, role if read else f"{role}{number}")
            texts = [lesson.text for group in groups for lesson in group]
            taught = read(texts) if read else {}
            pruned = work.path("pruned.pt", previous or origin, phase.corpora, phase.millions, *own)
            source = pruned if pruned.exists() else previous
            model = checkpoints.load(source) if source else start()
            if phase.millions and source != pruned:
                pruning.narrow(model, texts, phase.millions * 1e6)
                checkpoints.save(model, pruned)
            training.fine_tune(model, groups, taught, phase, number, path.with_suffix(".step"))
            checkpoints.save(model, path)
            path.with_suffix(".step").unlink(missing_ok=True)
        previous = path
    assert previous
    return previous
