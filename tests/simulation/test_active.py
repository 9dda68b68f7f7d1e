import numpy as np
import pytest
from synthetic import N_ITEMS, QUIET, rater_answers

import bayes_infotuple as bi
from bayes_infotuple.active import refitting, strategies
from bayes_infotuple.model.habits import HabitPrior
from bayes_infotuple.model.terms import terms_of
from bayes_infotuple.selection.search import named_criterion


def run(truth, oracle=None, **options):
    oracle = oracle or bi.oracles.Deterministic(truth)
    return bi.run_active(oracle, truth.index, **{"rounds": 2, "burn_in": 3, **QUIET, **options})


@pytest.mark.parametrize(
    ("strategy", "posterior", "size"),
    [
        ("infotuple", None, 5),
        ("information", None, 4),
        ("random", None, 5),
        ("gaussian", None, 5),
        ("paper", None, 5),
        ("ckl", None, 3),
        ("ckl", "gaussian", 3),
        ("random", "mds", 4),
        ("infotuple", "gaussian", 5),
    ],
)
def test_each_strategy_asks_every_head_once_a_round_and_learns(truth, strategy, posterior, size):
    rounds = 12 // (size - 2)
    result = run(truth, strategy=strategy, posterior=posterior, tuple_size=size, rounds=rounds)
    assert result.error is None
    assert result.rankings.tuple_sizes.tolist() == [3] * 3 * N_ITEMS + [size] * rounds * N_ITEMS
    assert (np.sort(result.rankings.heads.reshape(-1, N_ITEMS)) == np.arange(N_ITEMS)).all()
    assert result.history.cost.tolist() == list(range(3, 16, size - 2))
    assert result.history.tau.iloc[-1] > result.history.tau.iloc[0]


def test_the_default_beats_random_and_ends_in_a_full_fit(truth, mcmc, monkeypatch):
    monkeypatch.setattr("bayes_infotuple.inference.density.CompiledDensity", None)
    gaps = []
    for seed in range(3):
        ours, random = (
            run(truth, strategy=s, rounds=4, random_seed=seed) for s in ("infotuple", "random")
        )
        assert ours.rankings[: 3 * N_ITEMS] == random.rankings[: 3 * N_ITEMS]
        gaps.append(ours.history.tau.iloc[-1] - random.history.tau.iloc[-1])
    assert np.mean(gaps) > 0.02
    assert ours.posterior.data == ours.rankings
    assert (ours.posterior.settings["chains"], ours.posterior.settings["draws"]) == (4, 1000)


def test_the_paper_strategy_is_algorithm_one(monkeypatch):
    seen = []

    def spy(name, draws, *rest):
        seen.append(
            (name, draws.response.rule.name, set(draws.sharpness), draws.n_draws, draws.centre)
        )
        return named_criterion(name, draws, *rest)

    monkeypatch.setattr(strategies, "named_criterion", spy)
    run(bi.oracles.random_layout(40, random_seed=0), strategy="paper", omega=0.001)
    assert [row[:4] for row in seen] == [("information", "chain", {1.0}, 4)] * 2
    np.testing.assert_allclose(np.linalg.norm(seen[0][4], axis=1), 1)
    assert not np.allclose(seen[0][4], seen[1][4])


def test_the_same_seed_gives_the_same_run(truth):
    first, second = run(truth), run(truth)
    assert first.rankings == second.rankings
    assert first.history.tau.equals(second.history.tau)


@pytest.mark.parametrize("failure", [RuntimeError("the rater left"), KeyboardInterrupt()])
def test_answers_survive_a_stop_and_the_run_can_carry_on(truth, failure):
    rater, given = bi.oracles.Deterministic(truth), []

    def tiring(head, body):
        if len(given) == 41:
            raise failure
        given.append([head, *rater(head, body)])
        return given[-1][1:]

    with pytest.warns(UserWarning, match="stopped early"):
        stopped = run(truth, tiring, strategy="gaussian")
    assert stopped.error is failure
    assert [row.dropna().tolist() for _, row in stopped.rankings.to_frame().iterrows()] == given
    assert stopped.posterior.data == stopped.rankings
    resumed = run(truth, strategy="gaussian", initial=stopped.rankings, burn_in=None, rounds=1)
    assert resumed.rankings[:41] == stopped.rankings
    assert len(resumed.rankings) == 41 + N_ITEMS


@pytest.mark.parametrize(
    "reply", [lambda b: b[0], lambda b: [b[0], b[0]], lambda b: [0, 1], dict.fromkeys, print]
)
def test_an_invalid_first_reply_is_an_error(truth, reply):
    with pytest.raises(ValueError, match="must return a list of those labels"):
        run(truth, lambda head, body: reply(body), strategy="gaussian")


def test_an_oracle_may_rank_only_the_top(truth):
    rater = bi.oracles.Deterministic(truth)
    result = run(truth, lambda head, body: rater(head, body)[:1], posterior="gaussian")
    assert set(result.rankings.n_ranked) == {1}
    assert result.rankings.tuple_sizes.max() == 5


def test_top_r_answers_never_reach_a_warm_chain_refit(truth, monkeypatch):
    monkeypatch.setattr(refitting.WarmChains, "refit", lambda *_: pytest.fail("fitted"))
    refitter = refitting.Refitter(bi.EmbeddingModel(likelihood="chain"), "mcmc", None)
    with pytest.raises(ValueError, match="needs full rankings"):
        refitter.refit(bi.Rankings(truth.index, [0], [[1, 2, 3]], [1]))


def test_a_replay_carries_labelling_times_and_knows_its_limit(truth, data):
    triplets = data.adjacent_triplets()
    timed = bi.Rankings(data.items, triplets.heads, triplets.bodies, seconds=[2] * len(triplets))
    history = run(truth, bi.oracles.Replay(timed), strategy="gaussian", tuple_size=3).history
    assert history.labelling_seconds.tolist() == [72, 96, 120]
    with pytest.raises(ValueError, match="cover tuples of up to 3"):
        run(truth, bi.oracles.Replay(timed), strategy="gaussian")


def test_a_replay_stops_when_the_recorded_answers_run_out(truth, data, held_out):
    recorded = data[:70]
    with pytest.warns(UserWarning, match="ran out"):
        result = run(
            truth, bi.oracles.Replay(recorded), posterior="gaussian", rounds=30, held_out=held_out
        )
    assert result.error is None
    assert len(result.rankings) == 70
    assert result.history.accuracy.iloc[-1] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "ckl"}, "triplets only"),
        ({"strategy": "best"}, "strategy must be one of"),
        ({"tuple_size": 13}, "at most 12"),
        ({"burn_in": 0}, "burn_in must be at least 1"),
        ({"dim": 3, "model": bi.EmbeddingModel(2)}, "the model has dim=2"),
        ({"initial": bi.Rankings(list("xyz"), [0], [[1, 2]])}, "unknown items"),
    ],
)
def test_bad_settings_are_refused_before_anyone_is_asked(truth, options, message):
    with pytest.raises(ValueError, match=message):
        run(truth, lambda head, body: pytest.fail("asked"), **options)


def test_a_run_stops_at_the_first_round_that_is_precise_enough(truth):
    rater = bi.oracles.PlackettLuce(truth, exponent=4, random_seed=0)
    result = run(truth, rater, rounds=30, target_width=0.3)
    widths = result.history.width
    assert result.reached_target and 2 < len(widths) < 30
    assert widths.iloc[-1] <= 0.3 < widths.iloc[:-1].min()
    table = result.posterior.distance_table(scale="relative")
    assert (table.upper - table.lower).mean() == pytest.approx(widths.iloc[-1], rel=0.1)
    # However wide the target, the prior alone does not meet it.
    assert not run(truth, burn_in=1, rounds=0, target_width=100).reached_target
    with pytest.raises(ValueError, match="with a target_width, the posterior must be"):
        run(truth, strategy="paper", target_width=0.3)


def test_a_replay_keeps_its_raters_and_refits_discount_the_guesser(truth):
    recorded = rater_answers({"a": truth, "b": truth, "c": truth, "guesser": None}, 150)
    model, replay = (
        bi.EmbeddingModel(raters="reliability"),
        bi.oracles.Replay(recorded, random_seed=0),
    )
    result = run(truth, replay, model=model, tuple_size=4, rounds=8)
    assert set(result.rankings.raters) == set(recorded.raters)
    refitter = refitting.Refitter(model, "mcmc", np.random.default_rng(0))
    assert refitter.refit(recorded[recorded.raters == "c"]).model.raters == "pooled"
    refitter.refit(recorded[recorded.raters > "b"])
    flags = refitter.refit(recorded).rater_table().flag
    assert list(flags.index[flags != ""]) == ["guesser"]
    with pytest.raises(ValueError, match="an oracle is one rater"):
        run(truth, model=model)


@pytest.mark.parametrize(
    "asked", [{"task": "rating"}, {"task": "odd-one-out", "tuple_size": 4}, {"ties": True}, {}]
)
def test_the_model_compiled_beforehand_is_the_one_that_the_answers_need(truth, monkeypatch, asked):
    def shape(model, data):
        terms = terms_of(model, data, habits := HabitPrior.of(model, data))
        return model, {name: term.identity for name, term in terms.items()}, [*habits.noise_shapes]

    compiled, model = [], bi.EmbeddingModel()
    monkeypatch.setattr(refitting, "compile_model", lambda *given: compiled.append(shape(*given)))
    monkeypatch.setattr(refitting.Refitter, "refit", lambda *_: 1 / 0)
    rater = bi.oracles.PlackettLuce(truth, random_seed=0)
    with pytest.warns(UserWarning, match="stopped early"):
        run = bi.run_active(rater, rater.items, model=model, **asked, **QUIET)
    assert compiled == [shape(model, run.rankings)]
