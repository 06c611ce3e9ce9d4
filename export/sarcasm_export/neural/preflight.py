"""Refuse a recipe whose models do not fit together, before any training."""

from sarcasm_export.neural.checkpoints import open_config
from sarcasm_export.recipe import Recipe
from sarcasm_runtime.errors import InputError


def check(recipe: Recipe) -> None:
    teacher, student, tagger = recipe.teacher, recipe.student, recipe.tagger
    for plan in filter(None, (student, recipe.small)):
        if plan.averaged < 1 or any(phase.millions for phase in plan.phases[-plan.averaged :][1:]):
            raise InputError("`averaged` must be 1 or more, and only the first of those may prune")
    main = teacher.model if teacher and student.model == "teacher" else student.model
    named = {main, *(plan.model for plan in (teacher, recipe.small, tagger) if plan)}
    configs = {name: open_config(name)[0] for name in named}
    if (
        teacher
        and not any(p.millions for p in teacher.phases)
        and configs[teacher.model].model_type == "bert"
    ):
        raise InputError(
            f"the teacher {teacher.model} is a bert model; a teacher must be of RoBERTa's family"
        )
    if tagger and (width := configs[tagger.model].hidden_size) != configs[main].hidden_size:
        raise InputError(
            f"the tagger continues from the encoder's states, but {tagger.model} is {width} wide "
            f"and {main} is {configs[main].hidden_size}"
        )
