from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from patternscreen.core.ranking.orderings import Orderings, competition_ranks
from patternscreen.core.ranking.tied_likelihood import TiedLikelihood
from patternscreen.workers.operations.ranking import OPERATION
from tests.operations import refusal_of, result_of


def fit(orderings, items="abc", **fields):
    """An ordering is written "ab c": a and b tied, then c."""
    groups = [[list(group) for group in each.split()] for each in orderings]
    return {"model": "davidson_luce", "items": list(items), "orderings": groups, **fields}


def strengths(items, worths, prevalences):
    return {
        group: prevalence * np.prod(worths[list(group)]) ** (1 / size)
        for size, prevalence in prevalences.items()
        for group in combinations(sorted(items), size)
    }


def enumerated_log_likelihood(orderings, weights, worths, prevalences):
    total = 0.0
    for groups, weight in zip(orderings, weights, strict=True):
        for stage, group in enumerate(groups):
            left = [item for later in groups[stage:] for item in later]
            every = strengths(left, worths, prevalences)
            total += weight * np.log(every[tuple(sorted(group))] / sum(every.values()))
    return total


def random_orderings(rng, items, count):
    orderings = []
    for _ in range(count):
        ranked = rng.permutation(items)[: rng.integers(2, items + 1)]
        cuts = np.flatnonzero(rng.random(len(ranked) - 1) < rng.random()) + 1
        orderings.append([group.tolist() for group in np.split(ranked, cuts)])
    return orderings, rng.uniform(0.5, 3, count)


@pytest.mark.parametrize("seed", range(4))
def test_the_likelihood_and_its_derivatives_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    orderings, weights = random_orderings(rng, 8, 15)
    likelihood = TiedLikelihood(Orderings.from_groups(8, orderings, weights))
    parameters = rng.normal(size=8 + len(likelihood.orders))
    worths = np.exp(parameters[:8])
    prevalences = dict(zip(likelihood.orders, np.exp(parameters[8:]), strict=True))

    expected = enumerated_log_likelihood(orderings, weights, worths, prevalences)
    assert likelihood.value(parameters) == pytest.approx(expected)
    gradient, information = likelihood.derivatives(parameters)
    assert gradient == pytest.approx(approx_fprime(parameters, likelihood.value), abs=1e-4)
    slopes = approx_fprime(parameters, lambda point: likelihood.derivatives(point)[0])
    assert information == pytest.approx(-slopes, abs=1e-4)
    every = strengths(range(8), worths, prevalences)
    first = [sum(q for group, q in every.items() if item in group) for item in range(8)]
    assert likelihood.probability_first(parameters) * sum(every.values()) == pytest.approx(first)


def test_the_fit_is_the_maximum_of_the_enumerated_likelihood():
    orderings, weights = random_orderings(np.random.default_rng(1), 4, 25)
    named = [[[str(item) for item in group] for group in each] for each in orderings]
    result = result_of(OPERATION, fit([], "0123", weights=weights) | {"orderings": named})
    orders = list(map(int, result["tie_prevalences"]))

    def loss(free):
        prevalences = dict(zip([1, *orders], np.exp([0, *free[3:]]), strict=True))
        return -enumerated_log_likelihood(orderings, weights, np.exp([0, *free[:3]]), prevalences)

    best = minimize(loss, np.zeros(3 + len(orders)))
    worths = np.exp([0, *best.x[:3]])
    assert result["worths"] == pytest.approx(worths / worths.sum(), rel=1e-3)
    assert list(result["tie_prevalences"].values()) == pytest.approx(np.exp(best.x[3:]), rel=1e-3)
    assert result["log_likelihood"] == pytest.approx(-best.fun)


def test_two_items_have_the_binomial_estimate_and_error():
    result = result_of(OPERATION, fit(["a b", "b a"], "ab", weights=[30, 10]))
    assert result["worths"] == pytest.approx([0.75, 0.25])
    assert result["standard_errors"] == pytest.approx([0, np.sqrt(1 / 30 + 1 / 10)])
    assert result["intervals"][0] == pytest.approx([0.595, 0.860], abs=0.01)
    assert (result["pseudo_rankings"], result["assumed"], result["converged"]) == (0, [], True)


def test_it_gives_the_parameters_of_carpios_appendix_c():
    # The paper prints only the fit. These ten rankings are reconstructed from it.
    counts = {"abc": 1, "ab c": 1, "a bc": 2, "a b c": 2, "a c b": 2, "b ac": 1, "b a c": 1}
    result = result_of(OPERATION, fit(counts, weights=list(counts.values())))
    assert result["worths"] == pytest.approx([0.79739001, 0.13612835, 0.06648164], abs=1e-8)
    assert result["tie_prevalences"] == pytest.approx({"2": 0.57440580, "3": 0.79125103}, abs=1e-8)


def test_ranks_scores_and_orderings_say_the_same():
    expected = result_of(OPERATION, fit(["ab c", "c a", "b c a", "a b"]))
    ranks = [[1, 1, 3], [2, None, 1], [3, 1, 2], [1, 2, None]]
    scores = [[9, 9, -1], [0, None, 0.5], [1, 3, 2], [7, 0, None]]
    for matrix in ({"ranks": ranks}, {"scores": scores}):
        body = {"model": "davidson_luce", "items": list("abc")} | matrix
        assert result_of(OPERATION, body) == expected


def test_an_item_that_always_wins_needs_pseudo_rankings():
    orderings = ["a b c", "a c b"]
    result = result_of(OPERATION, fit(orderings))
    assert result["pseudo_rankings"] == 0.5
    assert "never beaten by the rest: a" in result["assumed"][0]
    refusal = refusal_of(OPERATION, fit(orderings, options={"pseudo_rankings": 0}))
    assert "never beaten by the rest: a" in refusal


def test_items_that_always_tie_are_equal_and_their_prevalence_is_unknown():
    result = result_of(OPERATION, fit(["abc"] * 5))
    assert result["worths"] == pytest.approx([1 / 3] * 3)
    assert result["probability_first"] == pytest.approx([1, 1, 1])
    assert result["tie_prevalences"] == {"3": None}
    assert result["standard_errors"] == [0, None, None]
    assert max(result["probability_largest"]) < 0.4
    assert "no finite estimate" in result["warnings"][0]


def test_orderings_made_only_of_ties_have_a_fit():
    result = result_of(OPERATION, fit(["ab cd", "cd ab", "ac bd", "bd ac", "ab cd"], "abcd"))
    assert result["converged"]
    assert result["worths"][0] > result["worths"][3]


def test_an_item_never_ranked_is_said_to_be_unknown():
    result = result_of(OPERATION, fit(["a b", "b a", "a b"]))
    assert result["standard_errors"][2] is None
    assert result["standard_errors"][1] == pytest.approx(1.2, abs=0.05)
    assert result["warnings"][0].endswith("evidence: c.")


def test_the_heaviest_and_lightest_weights_together_give_the_known_ratios():
    """Pairs that form a chain fit apart: each ratio of worths is that of the two weights."""
    orderings = ["a b", "b a", "b c", "c b", "c d", "d c"]
    result = result_of(OPERATION, fit(orderings, "abcd", weights=[1e6, 1e-6, 1e6, 1e6, 3e-6, 1e-6]))
    assert (result["converged"], result["pseudo_rankings"]) == (True, 0)
    assert -np.diff(np.log(result["worths"])) == pytest.approx(np.log([1e12, 1, 3]), abs=0.01)
    assert "lost in rounding" in result["warnings"][0]


@pytest.mark.parametrize("seed", range(40))
def test_mixed_weights_converge_and_do_not_decide_whether_a_fit_exists(seed):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(1, 5, (8, 5))
    body = {"model": "davidson_luce", "items": list("abcde"), "ranks": ranks}
    mixed = result_of(OPERATION, body | {"weights": rng.choice([1e6, 1e-6, 1e-6], 8)})
    assert mixed["converged"]
    assert mixed["assumed"] == result_of(OPERATION, body)["assumed"]


def test_fifty_items_with_ties_of_every_order_converge():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(50, 50))
    scores[np.tril_indices(50)] = 0
    body = {"model": "davidson_luce", "items": list(map(str, range(50)))}
    result = result_of(OPERATION, body | {"scores": rng.permuted(scores, axis=1)})
    assert result["converged"]
    assert list(result["tie_prevalences"]) == list(map(str, range(2, 51)))


def test_ranks_with_ties_skip_places():
    assert competition_ranks(np.array([[0.5, 2, 0.5, np.inf]])).tolist() == [[1, 3, 1, 4]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"items": ["a", "a"]}, "named twice"),
        ({"orderings": [[["a"], ["z"]]]}, "/orderings/0 'z' is not among"),
        ({"orderings": [[["a"], ["a"]]]}, "only once"),
        ({"orderings": [["a", "b"]]}, "list of groups"),
        ({"orderings": [[[["a"]]]]}, "names of items"),
        ({"orderings": []}, "compares two items"),
        ({"orderings": [[["a"]], []]}, "compares two items"),
        ({"weights": [0]}, "compares two items"),
        ({"weights": [1, 2]}, "one for each ordering"),
        ({"weights": [1e308]}, "/weights"),
        ({"ranks": [[1, 2, 3]]}, "Send one of"),
        ({"ranks": [[0, 1, 2]]}, "start at 1"),
        ({"options": {"draws": 10}}, "no option draws"),
        ({"model": "plackett_luce", "options": {"prior": [1, 2]}}, "1 number or 3"),
        ({"model": "plackett_luce", "options": {"prior": 0}}, "/options/prior"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(change, expected):
    assert expected in refusal_of(OPERATION, fit(["a b c"]) | change)
