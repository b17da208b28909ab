import numpy as np
from sklearn.neighbors import NearestNeighbors

from flipmap.cartography.neighbors import NOBODY, NeighborIndex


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
