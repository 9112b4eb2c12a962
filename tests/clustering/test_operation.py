import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from patternscreen.workers.operations.clustering import OPERATION
from tests.clustering.samples import SHAPES, blobs, cigars, four_gaussians, one_blob
from tests.operations import outcome_of, refusal_of, result_of

METHODS = ["kmeans", "hierarchical", "dbscan", "evidence_accumulation"]


def cluster(method, options=None, **fields):
    return result_of(OPERATION, {"method": method, "options": options or {}, **fields})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_evidence_accumulation_recovers_shapes_unaided(shape, seed):
    points, truth = shape(np.random.default_rng(seed))
    result = cluster("evidence_accumulation", {"seed": seed}, points=points)
    assert result["cluster_count"] == truth.max() + 1
    assert adjusted_rand_score(result["labels"], truth) > 0.9
    if shape in (four_gaussians, cigars):
        assert result["learned"] == (shape is cigars)


@pytest.mark.parametrize("decimals", [0, 6])
def test_one_cloud_is_one_cluster_even_if_rounded_and_is_divided_on_request(decimals):
    points = one_blob(np.random.default_rng(0), 600, (3, 1, 1))[0].round(decimals)
    result = cluster("evidence_accumulation", points=points)
    assert (result["cluster_count"], result["lifetime"]) == (1, None)
    assert "No valley" in result["assumed"][0]
    assert cluster("evidence_accumulation", {"clusters": 3}, points=points)["cluster_count"] == 3
    body = {"method": "evidence_accumulation", "points": points, "options": {"learned": True}}
    assert "No cluster is that stable" in refusal_of(OPERATION, body)


def test_the_cigars_are_found_from_a_matrix_and_when_their_number_is_given():
    points, truth = cigars(np.random.default_rng(0))
    matrix = squareform(pdist(points, "cityblock"))
    result = cluster("evidence_accumulation", {"clusters": 4}, distances=matrix)
    assert adjusted_rand_score(result["labels"], truth) > 0.9


def test_points_outside_the_sample_go_with_their_nearest():
    points, truth = blobs(np.random.default_rng(0), [[0, 0], [1, 0]], 1100, [[0.08, 1.4]] * 2)
    result = cluster("evidence_accumulation", points=points)
    assert result["learned"]
    assert adjusted_rand_score(result["labels"], truth) > 0.97


@pytest.mark.parametrize("shape", [one_blob, cigars])
def test_a_few_far_points_are_not_put_with_the_nearest_cluster(shape):
    points, truth = shape(np.random.default_rng(0))
    result = cluster("evidence_accumulation", points=np.vstack([points, [[999, 0], [999, 1]]]))
    assert (result["cluster_count"], result["sizes"][-1]) == (truth.max() + 2, 2)


def test_points_that_no_partition_joins_stay_apart():
    assert cluster("evidence_accumulation", partitions=[[0, 1, 2]] * 2)["labels"] == [0, 1, 2]


def test_dbscan_says_when_it_found_nothing():
    result = cluster("dbscan", {"radius": 0.1}, points=[[0], [1], [5]])
    assert "Every point is an outlier" in result["warnings"][0]


def test_a_cut_between_equal_merges_is_said_to_be_arbitrary():
    options = {"clusters": 2, "linkage": "single"}
    result = cluster("hierarchical", options, points=[[0], [1], [2], [3]])
    assert "equal height" in result["warnings"][-1]


@pytest.mark.parametrize("method", METHODS)
def test_points_and_their_matrix_give_the_same_clusters(method):
    truth = np.repeat(range(3), 30)
    points = 8 * np.eye(3)[truth] + np.random.default_rng(0).uniform(size=(90, 3))
    options = {"radius": 1} if method == "dbscan" else {}
    for given in ({"points": points}, {"distances": squareform(pdist(points))}):
        result = cluster(method, options, **given)
        assert result["labels"] == truth.tolist()
        assert result["hopkins"] > 0.85
        assert result["warnings"] == []


def test_dbscan_finds_its_radius_and_the_outlier():
    points = np.append(np.r_[0:1:20j, 5:6:20j], 30)[:, None]
    assert cluster("dbscan", points=points)["labels"] == [0] * 20 + [1] * 20 + [-1]


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ({"metric": "dtw"}, [[0, 5, 0], [0, 0, 5, 0], [3, 3], [3, 3, 3.1]]),
        ({"metric": "minkowski", "p": 4}, [[0, 0], [0, 1], [9, 9], [9, 8]]),
        ({"metric": "tree_edit"}, ["{a{b}{c}}", "{a{b}}", "{x{y{z{w}}}}", "{x{y{z{v}}}}"]),
    ],
)
@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_any_distance_serves(method, options, points):
    assert cluster(method, options, points=points)["labels"] == [0, 0, 1, 1]


def test_given_partitions_are_combined_and_drawn():
    partitions = [[0, 0, 1, 1], [5, 5, 9, 9], [0, 0, 0, 1], [0, 1, 2, 2]]
    body = {"method": "evidence_accumulation", "partitions": partitions}
    body |= {"options": {"linkage": "single"}, "include": ["coassociation", "vat", "mds"]}
    outcome = outcome_of(OPERATION, body)
    assert outcome.result.coassociation[0].tolist() == [1, 0.75, 0.25, 0]
    assert outcome.result.merge_heights.tolist() == [0.25, 0.25, 0.75]
    assert (outcome.result.labels.tolist(), outcome.result.lifetime) == ([0, 0, 1, 1], 0.5)
    assert outcome.result.leakage == pytest.approx(0.25)
    assert outcome.evidence["coassociation"][0].tolist() == [255, 191, 64, 0]
    assert outcome.evidence["vat"].shape == (4, 4)


def test_uniform_points_are_said_to_have_no_clusters():
    result = cluster("kmeans", points=np.random.default_rng(0).random((300, 2)))
    assert "no clusters" in result["warnings"][0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "given",
    [
        {"points": [[1.5, 2]] * 7},
        {"distances": [[0] * 3] * 3},
        {"points": [[0], [1e100]]},
        {"points": [[0], [1e-300], [0]]},
        {"distances": [[0, 1, 9], [1, 0, 1], [9, 1, 0]]},
    ],
)
def test_degenerate_points_have_an_answer(method, given):
    result = cluster(method, include=["vat", "mds"], **given)
    assert result["cluster_count"] <= 2
    assert 0 <= result["stress"] < 0.5
    assert sorted(result["vat_order"]) == list(range(len(result["labels"])))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"points": [[0]]}, "2 to 8,000 points"),
        ({"points": [[0]] * 8001}, "2 to 8,000 points"),
        ({"points": [[0], [1, 2]]}, "/points Must be a list of equally long"),
        ({"points": [[0], [1e308]]}, "/points"),
        ({"points": [[0], [None]], "options": {"metric": "dtw"}}, "/points/1"),
        ({"points": 7, "options": {"metric": "dtw"}}, "/points"),
        ({"distances": [[0, 1], [2, 0]]}, "symmetric"),
        ({"distances": [[1, 0.5], [0.5, 1]]}, "diagonal"),
        ({"distances": [[0, 1], [1, 0]]}, "Send one of"),
        ({"partitions": [[0.5, 1]]}, "whole numbers"),
        ({"options": {"clusters": 4}}, "only 3 points"),
        ({"method": "kmeans", "options": {"min_clusters": 3}}, "fewer than the 3 points"),
        ({"options": {"radius": 1}}, "no option radius"),
        ({"options": {"window": 1}}, "no option window"),
        ({"include": ["coassociation"]}, "comes with evidence_accumulation"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(change, expected):
    body = {"method": "hierarchical", "points": [[0], [1], [5]]}
    assert expected in refusal_of(OPERATION, body | change)
