"""Run a recipe's training phases: the teacher's, the main encoder's, then the small encoder's."""

from collections.abc import Callable, Sequence
from pathlib import Path

from sarcasm_export import mixture
from sarcasm_export.corpora import spans
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.neural import checkpoints, pruning, teacher_outputs, training, vocabulary
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.progress import say
from sarcasm_export.recipe import Phase, Recipe, Student, Teacher
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.errors import InputError


class Trainer:
    def __init__(self, library: Library, work: Workspace) -> None:
        self.library = library
        self.work = work

    def teacher(self, teacher: Teacher) -> Path:
        def start() -> Model:
            return checkpoints.pretrained(teacher.model)

        checkpoint = self._phases(
            "teacher", start, teacher.model, teacher.phases, [None] * len(teacher.phases)
        )[-1]
        folder = checkpoint.with_suffix("")
        if not folder.exists() and not any(phase.millions for phase in teacher.phases):
            # A larger, slower model that `convert` and the latency benchmark's peers can take.
            partial = folder.with_suffix(".partial")
            checkpoints.save_pretrained(checkpoints.load(checkpoint), teacher.model, partial)
            partial.rename(folder)
        return checkpoint

    def student(self, recipe: Recipe) -> Path:
        """The main encoder. With a teacher, each of its phases learns the teacher's scores too."""
        student = recipe.student
        teacher = self.teacher(recipe.teacher) if recipe.teacher else None
        inherited = teacher if student.model == "teacher" else None

        def start() -> Model:
            return self._start(student, inherited)

        origin = (student.model, student.layers, student.exits, student.vocabulary, teacher and teacher.name)
        done = self._phases("student", start, origin, student.phases, [teacher] * len(student.phases))
        return self._mean(done[-student.averaged :])

    def small(self, small: Student, main: Path) -> Path:
        """The small encoder. In a phase that has unlabelled text, the main encoder is its teacher."""
        teachers = [main if phase.unlabelled else None for phase in small.phases]
        origin = (small.model, small.layers, small.vocabulary)
        done = self._phases("small", lambda: self._start(small, None), origin, small.phases, teachers)
        return self._mean(done[-small.averaged :])

    def _mean(self, paths: Sequence[Path]) -> Path:
        """Each phase forgets a little of the earlier ones' text, and the mean of their weights does not."""
        if len(paths) == 1:
            return paths[0]
        if not (path := self.work.path("mean.pt", *paths)).exists():
            *earlier, model = map(checkpoints.load, paths)
            states = [each.network.state_dict() for each in (*earlier, model)]
            mean = {name: sum(state[name] for state in states) / len(states) for name in states[0]}
            model.network.load_state_dict(mean)
            vocabulary.round_embeddings(model)
            checkpoints.save(model, path)
        return path

    def _start(self, student: Student, inherited: Path | None) -> Model:
        model = checkpoints.load(inherited) if inherited else checkpoints.pretrained(student.model)
        if student.layers:
            model.network.keep_layers(student.layers)
        model.network.add_exits(student.exits)
        corpora = {name: 1.0 for phase in student.phases[:1] for name in phase.corpora}
        vocabulary.shrink(model, student.vocabulary, mixture.texts_of(self.library, corpora))
        return model

    def _phases(
        self,
        role: str,
        start: Callable[[], Model],
        origin: object,
        phases: Sequence[Phase],
        teachers: Sequence[Path | None],
    ) -> list[Path]:
        """Each phase's checkpoint."""
        if not phases:
            raise InputError(f"the {role} needs at least one phase")
        work = self.work
        done: list[Path] = []
        for number, (phase, teacher) in enumerate(zip(phases, teachers, strict=True), 1):
            own, previous = self.library.digests(phase.corpora), done[-1] if done else None
            path = work.path(f"{role}{number}.pt", previous or origin, phase, teacher, *own)
            say(f"{role}: phase {number} of {len(phases)}{', done before' if path.exists() else ''}")
            if not path.exists():
                # With a teacher, every phase styles a text alike, so that its outputs serve again.
                groups = mixture.draw(self.library, phase, role if teacher else f"{role}{number}")
                inputs = [(item.text, item.context) for group in groups for item in group]
                outputs = {}
                if teacher:
                    # A student can copy token states only from a teacher with its own tokens and exits.
                    copies = any(each.imitation for each in phases)
                    reader = start() if copies else checkpoints.load(teacher)
                    folder = work.path(
                        "teacher-outputs", teacher, copies and (origin, list(phases[0].corpora))
                    )
                    outputs = teacher_outputs.read(reader, inputs, folder, copies)
                    del reader
                pruned = work.path("pruned.pt", previous or origin, phase.corpora, phase.millions, *own)
                source = pruned if pruned.exists() else previous
                model = checkpoints.load(source) if source else start()
                if phase.millions and source != pruned:
                    pruning.narrow(model, inputs, phase.millions * 1e6)
                    checkpoints.save(model, pruned)
                if not phase.embeddings:
                    vocabulary.round_embeddings(model)
                model.reads_context |= any(context for _, context in inputs)
                tagged = spans.draw(self.library, phase.tags)
                training.fine_tune(model, groups, outputs, phase, number, path.with_suffix(".step"), tagged)
                checkpoints.save(model, path)
                path.with_suffix(".step").unlink(missing_ok=True)
            done.append(path)
        return done
