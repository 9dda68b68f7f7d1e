"""From the arguments of `Study.create` to a new file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayes_infotuple._support.checks import flag
from bayes_infotuple.data.questions import USUAL_SIZE, Question
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.io.stimuli import Stimulus
from bayes_infotuple.model.spec import AUTO, ModelSpec, require_model
from bayes_infotuple.study.forms import FORMS
from bayes_infotuple.study.protocol.records import write_initial
from bayes_infotuple.study.store.database import new_store, set_meta
from bayes_infotuple.study.store.items import add_items
from bayes_infotuple.study.store.settings import Rules


def model_for(
    model: ModelSpec | None, dim: int | str | None, raters: str | None, encode: bool, encoder: Any
) -> ModelSpec:
    if not flag("encode", encode) and encoder is not None:
        raise ValueError("an encoder needs encode=True, or --encode")
    if model is None:
        model = ModelSpec(AUTO) if encode else ModelSpec()
    require_model(model)
    model = model if dim is None else model.replace(dim=dim)
    return model if raters is None else model.replace(raters=raters)


def items_for(items: Any, initial: Rankings | None) -> Any:
    if initial is not None:
        require_rankings("initial", initial)
        return initial.items if items is None else items
    if items is None:
        raise ValueError("a study needs items, initial answers or both")
    return items


def rules_for(task: str, tuple_size: int | Sequence[int], **settings: Any) -> Rules:
    usual = Question.checked(task)
    settings = {"task": task, "question": FORMS[usual.task].question, **settings}
    tuple_size = usual.tuple_size if tuple_size is USUAL_SIZE else tuple_size
    return Rules(tuple_size=tuple_size, **settings)


def write_study(
    path: Path, model: ModelSpec, rules: Rules, stimuli: list[Stimulus], initial: Rankings | None
) -> None:
    rules.check_against(model, tuple(item.label for item in stimuli))
    with new_store(path) as db:
        set_meta(db, model=model.to_toml())
        rules.write(db)
        add_items(db, stimuli, path)
        if initial is not None:
            write_initial(db, initial, stimuli, model)
