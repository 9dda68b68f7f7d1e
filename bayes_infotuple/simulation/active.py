"""The active loop: fit, choose, ask, and again (the paper's Algorithm 1)."""

import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.checks import (
    Seed,
    next_seed,
    one_of,
    positive_number,
    resolve_seed,
    whole_number,
)
from bayes_infotuple._support.progress import announce, progress_bar
from bayes_infotuple.active.refitting import Refitter
from bayes_infotuple.active.stopping import precision_of
from bayes_infotuple.active.strategies import Strategy, random_queries
from bayes_infotuple.analysis.arguments import model_or_default, true_points
from bayes_infotuple.data.labels import item_labels
from bayes_infotuple.data.questions import USUAL_SIZE, Question
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.inference.chains import COMPILING
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import AUTO, response_of
from bayes_infotuple.posterior.posterior import Posterior
from bayes_infotuple.selection.candidates import CandidateSource, candidate_count, source_for
from bayes_infotuple.simulation import metrics
from bayes_infotuple.simulation.answer_log import AnswerLog
from bayes_infotuple.simulation.oracles import (
    Oracle,
    Replay,
    SimulatedRater,
    check_tells_apart,
    recording_of,
)
from bayes_infotuple.simulation.task_raters import TaskRater

# Of a simulated rater who may tie, unless `SimulatedRater.for_task` gave another.
_TIE_RATE = 0.15


@dataclass(frozen=True, eq=False)
class ActiveRun:
    """The result of `run_active`.

    Attributes
    ----------
    rankings : Rankings
        Every answer, ``initial`` ones included, also if the run stopped early.
    history : DataFrame
        One row per round, from that round's quick refit; round 0 is the burn-in. It has
        ``answers``, ``cost`` (normalised queries per item), ``coherence``, ``elapsed`` (seconds),
        and where they apply ``tau``, ``accuracy``, ``width`` and ``labelling_seconds``.
    error : BaseException or None
        What stopped the run early.
    random_seed : int
    reached_target : bool
        Whether it stopped at ``target_width``.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> run.history.answers.tolist(), run.error
    ([60, 72, 84], None)
    """

    rankings: Rankings
    history: pd.DataFrame = field(repr=False)
    error: BaseException | None
    random_seed: int
    _final_fit: Callable[[Rankings], Posterior] = field(repr=False)
    reached_target: bool = False

    @cached_property
    def posterior(self) -> Posterior:
        """A full fit to all the answers, made when it is first asked for."""
        fit = self._final_fit(self.rankings)
        fit.settings["run_active_seed"] = self.random_seed
        return fit


def run_active(
    oracle: Oracle,
    items: Iterable[Any],
    *,
    dim: int | str | None = None,
    tuple_size: int = USUAL_SIZE,
    task: str = "rank",
    n_ranked: int | None = None,
    ties: bool = False,
    burn_in: int | None = None,
    rounds: int = 8,
    target_width: float | None = None,
    strategy: str = "infotuple",
    posterior: str | None = None,
    model: EmbeddingModel | None = None,
    initial: Rankings | None = None,
    n_candidates: int | None = None,
    omega: float | None = None,
    truth: pd.DataFrame | None = None,
    held_out: Rankings | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> ActiveRun:
    """Ask an oracle one query per head per round, refitting between the rounds.

    If the oracle raises, or you press Ctrl-C, the run stops with a warning and still returns its
    answers, with the cause in ``error``. Pass them as ``initial`` to carry on.

    Parameters
    ----------
    oracle : callable
        ``oracle(head, body)`` returns the body's labels, most similar first. Returning only the
        first few is a top-r answer, and for picks it returns those picked. Without a head it is
        ``oracle(items)``, and returns the odd or central label, the more alike pair (the first two
        labels or the last two), or a rating. Given ``ties``, None is "can't tell", and a list
        within a ranking holds tied items. A simulated rater answers any task.
    items : list of str
    dim : int or "auto", optional
        2, unless ``model`` says otherwise.
    tuple_size, task, n_ranked, ties
        As for `select_queries`.
    burn_in : int, optional
        Random triplets, or queries of the task, per head before the first round: 5; but 1 under
        ``dim="auto"``, whose layouts do not fold, and 0 given ``initial``.
    rounds : int
    target_width : float, optional
        Stop sooner, once the 90% intervals of relative distances are this wide on average. It
        needs an ``mcmc`` posterior.
    strategy : {"infotuple", "information", "gaussian", "paper", "ckl", "random"}
        See docs/reference/selection.md. ``"gaussian"``, ``"paper"`` and ``"ckl"`` always use
        the paper's response model, and take only dim, mu and the coordinates' prior from ``model``.
    posterior : {"mcmc", "gaussian", "triplets", "mds", "advi"}, optional
        In place of the strategy's own. ``"triplets"`` and ``"mds"`` are ``"gaussian"`` with
        that ``centre``.
    model : EmbeddingModel, optional
    initial : Rankings, optional
        Answers to start from.
    n_candidates, omega
        As for `select_queries`.
    truth : DataFrame, optional
        True coordinates, which add tau to the history. A simulated oracle brings its own.
    held_out : Rankings, optional
        Adds accuracy to the history. Nothing is fitted to it.
    random_seed : int, optional
    progressbar : bool

    Returns
    -------
    ActiveRun

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> truth = bi.oracles.random_layout(12, random_seed=0)
    >>> oracle = bi.oracles.Deterministic(truth)
    >>> bi.run_active(oracle, truth.index, rounds=2, strategy="paper", random_seed=0).rankings
    Rankings(84 answers, 12 items, tuple size 3 to 5)
    """
    if not callable(oracle):
        raise TypeError(f"oracle must be callable as oracle(head, body), not {oracle!r}")
    labels, seed = item_labels(items), resolve_seed(random_seed)
    if len(labels) < 3:
        raise ValueError(f"at least 3 items are needed, not {len(labels)}")
    model = model_or_default(model, **({} if dim is None else {"dim": dim}))
    if dim not in (None, model.dim):
        raise ValueError(f"dim={dim}, but the model has dim={model.dim}")
    plan = Strategy.named(strategy, posterior)
    spec = plan.model_from(model)
    check_tells_apart(
        spec, recording_of(oracle).recorded if isinstance(oracle, Replay) else initial
    )
    question = Question.checked(task, tuple_size, n_ranked, ties)
    size = whole_number("tuple_size", question.tuple_size, min(3, question.tuple_size), len(labels))
    plan.check_question(question)
    response_of(spec).check_question(question)
    is_whole_ranking = question.is_plain_ranking and n_ranked is None
    if isinstance(oracle, SimulatedRater) and not is_whole_ranking:
        oracle = oracle.for_task(task, size, n_ranked=n_ranked, tie_rate=_TIE_RATE * ties)
    if isinstance(oracle, TaskRater) and oracle.question != question:
        raise ValueError(f"the oracle answers {oracle.question}, and this run asks {question}")
    count = candidate_count(len(labels), size - 1, n_candidates, omega)
    whole_number("rounds", rounds, 0)
    if target_width is not None:
        positive_number("target_width", target_width)
        one_of("with a target_width, the posterior", plan.posterior, ("mcmc",))
    if burn_in is None:
        burn_in = 0 if initial is not None else 1 if spec.dim == AUTO else 5
    whole_number("burn_in", burn_in, 1 if initial is None else 0)
    if initial is not None:
        response_of(spec).check_answers(require_rankings("initial", initial))
    if truth is None and isinstance(oracle, SimulatedRater | TaskRater):
        truth = oracle.truth
    if truth is not None:
        true_points(truth, labels)
    if held_out is not None:
        held_out = require_rankings("held_out", held_out).with_items(labels)

    # Separate streams give every strategy the same burn-in under one seed.
    asking, fitting = np.random.default_rng(seed).spawn(3)[1:]
    log = AnswerLog(oracle, labels, initial, question)
    refitter = Refitter(spec, plan.posterior, fitting)
    first_size = 2 if is_whole_ranking else size - 1
    source, history, error = _source_for(oracle, labels, question), [], None
    started, fit, is_precise = time.perf_counter(), None, False
    try:
        with announce(COMPILING, progressbar):
            refitter.prepare(labels, question, log.initial, isinstance(oracle, Replay))
        with progress_bar("Asking", rounds + 1, progressbar) as report:
            for number in range(rounds + 1):
                if fit is None:
                    for _ in range(burn_in):
                        log.ask(random_queries(source, len(labels), first_size, asking), asking)
                elif not log.ask(plan.choose(fit, source, question, count, asking), asking):
                    warnings.warn(f"the oracle ran out of answers in round {number}", stacklevel=2)
                    break
                fit = refitter.refit(log.rankings())
                elapsed = time.perf_counter() - started
                history.append(_measure(fit, truth, held_out) | {"elapsed": elapsed})
                report(number + 1)
                if target_width is not None:
                    width, is_precise, _ = precision_of(fit, target_width, refitter.refit)
                    history[-1]["width"] = width
                if is_precise:
                    break
    except (Exception, KeyboardInterrupt) as stopped:
        if not log.has_new_answers:
            raise
        error = stopped
        # Even where warnings are errors, the answers must reach the caller.
        with suppress(UserWarning):
            message = f"the run stopped early ({stopped!r}); run.rankings holds every answer so far"
            warnings.warn(message, stacklevel=2)
    final_fit = refitter.finisher(next_seed(fitting), progressbar)
    table = pd.DataFrame(history).rename_axis("round")
    return ActiveRun(log.rankings(), table, error, seed, final_fit, is_precise)


def run_to_the_end(oracle: Oracle, items: Iterable[Any], **options: Any) -> ActiveRun:
    """`run_active` for answers that cost nothing: whatever stops the run is raised."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the run stopped early")
        run = run_active(oracle, items, **options)
    if run.error is not None:
        raise run.error
    return run


def _source_for(oracle: Oracle, items: tuple[str, ...], question: Question) -> CandidateSource:
    if not isinstance(oracle, Replay):
        return source_for(question, len(items))
    if not question.is_plain_ranking or question.n_choices < question.tuple_size - 2:
        raise ValueError("a Replay oracle answers only whole rankings, without ties")
    if oracle.items != items:
        raise ValueError("with a Replay oracle, items must be oracle.items")
    if (tuple_size := question.tuple_size) > oracle.largest_tuple_size:
        raise ValueError(
            f"the recorded answers rank too few items for tuples of {tuple_size}; "
            f"they cover tuples of up to {oracle.largest_tuple_size}"
        )
    return recording_of(oracle)


def _measure(
    fit: Posterior, truth: pd.DataFrame | None, held_out: Rankings | None
) -> dict[str, float]:
    row = {
        "answers": len(fit.data),
        "cost": metrics.normalised_queries(fit.data) / len(fit.items),
        "coherence": float(pd.Series(metrics.coherence(fit)).mean()),
    }
    if fit.data.seconds is not None:
        row["labelling_seconds"] = metrics.labelling_seconds(fit.data)
    if truth is not None:
        row["tau"] = metrics.kendall_tau(fit, truth)
    if held_out is not None:
        row["accuracy"] = metrics.held_out_accuracy(fit, held_out)
    return row
