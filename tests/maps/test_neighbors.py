import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from flipmap.maps.neighbors import NOBODY, InvertedFile, NeighborIndex


def test_blocks_give_the_answers_of_brute_force():
    vectors = np.random.default_rng(0).normal(size=(9000, 8)).astype(np.float32)
    among = np.arange(9000) % 7 != 0
    queries = np.flatnonzero(among)[::13]
    found = NeighborIndex(vectors).search(vectors[queries], 5, among, queries)
    brute = NearestNeighbors(metric="cosine", algorithm="brute").fit(vectors[among])
    distances, positions = brute.kneighbors(vectors[queries], 6)
    np.testing.assert_array_equal(found.positions, np.flatnonzero(among)[positions[:, 1:]])
    np.testing.assert_allclose(found.similarities, 1 - distances[:, 1:], atol=1e-5)


def test_a_twin_is_a_neighbour_but_the_row_itself_and_zero_vectors_do_no_harm():
    vectors = np.array([[1, 0], [0, 0], [1, 0], [1, 0]], np.float32)
    found = NeighborIndex(vectors).search(vectors[[2]], 4, np.ones(4, bool), np.array([2]))
    assert found.positions.tolist() == [[0, 3, 1, NOBODY]]
    assert found.similarities[0, :3].tolist() == [1, 1, 0]


@pytest.mark.parametrize("spread, saves_work", [(0.4, True), (50, False)])
def test_an_inverted_file_reads_as_many_clusters_as_the_data_needs(spread, saves_work):
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 24))
    vectors = (centres[random.integers(40, size=6000)] + spread * random.normal(size=(6000, 24))).astype("f4")
    exact, among, rows = NeighborIndex(vectors), np.arange(6000) % 7 != 0, np.arange(1000, 6000)
    inverted = InvertedFile(vectors, vectors[:1000], exact.search(vectors[:1000], 5, among, np.arange(1000)))
    found, true = (index.search(vectors[rows], 5, among, rows) for index in (inverted, exact))
    assert (inverted.probes < inverted.clusters / 3) == saves_work
    assert (found.positions[:, :, None] == true.positions[:, None]).any(2).mean() >= 0.98
    assert among[found.positions].all() and (found.positions != rows[:, None]).all()
    assert (np.diff(found.similarities) <= 0).all()
