"""Edge files in their usual forms."""

import numpy as np
import pandas as pd
import pytest

from pca2vae.errors import UserError
from pca2vae.io import read
from pca2vae.io.edges import read_edges

NODES = np.arange(8.0).reshape(4, 2)
EDGES = [[0, 2], [0, 3], [1, 2]]


@pytest.fixture
def edges_of(tmp_path):
    def write_and_read(text, first_row=None, columns=None, nodes=NODES):
        (tmp_path / "graph.edges").write_text(text)
        return read_edges(tmp_path / "graph.edges", read(nodes), first_row, columns).tolist()

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        "edge_id,source,target\n0,0,2\n1,0,3\n2,1,2\n",
        "Weight;To;From\n1;2;0\n2;3;0\n1;2;1\n",
        "a,b,weight\n0,2,1\n0,3,1\n1,2,3\n",
        ",0,1\n0,0,2\n1,0,3\n2,1,2\n",
        "0,1\n1,3\n1,4\n2,3\n",
        "0 2\n0 3\n1 2\n",
        "  0   2 1\n0\t3 2\n\n1 2 1 # the last\n",
        "# Nodes: 4, Edges: 3\n# FromNodeId\tToNodeId\n0\t2\n0\t3\n% more\n1\t2\n",
        "0 2 {'weight': 1, 'kind': 2}\n0 3 {}\n1 2 {}\n",
        "0.0e+00 2.0e+00\n0.0e+00 3.0e+00\n1.0e+00 2.0e+00\n",
    ],
)
def test_the_usual_forms_give_the_same_edges(edges_of, text):
    assert edges_of(text) == EDGES


@pytest.mark.parametrize("first_row", [None, 0])
def test_a_first_edge_from_0_to_1_is_no_header(edges_of, first_row):
    assert edges_of("0,1\n1,2\n2,3\n", first_row) == [[0, 1], [1, 2], [2, 3]]


def test_it_asks_where_0_1_may_be_an_edge_or_a_header(edges_of):
    with pytest.raises(UserError, match="--first-row"):
        edges_of("0,1\n1,2\n")


@pytest.mark.parametrize(("header", "columns"), [("n,p,q\n", ["p", "q"]), ("", ["2", "3"])])
def test_it_asks_which_columns_hold_the_ends(edges_of, header, columns):
    text = header + "0,0,2\n1,0,3\n2,1,2\n"
    with pytest.raises(UserError, match="--edge-columns"):
        edges_of(text)
    assert edges_of(text, columns=columns) == EDGES


def test_names_may_hold_spaces_and_start_with_a_hash(edges_of):
    nodes = pd.DataFrame(NODES, index=["#ai", "New York", "Oslo", "San Jose"])
    assert edges_of("#ai,Oslo\n#ai,San Jose\n# note\nNew York,Oslo\n", nodes=nodes) == EDGES


def test_a_faulty_edge_is_shown(edges_of):
    with pytest.raises(UserError, match=r'an end is missing, in edge 2 \("0", ""\)'):
        edges_of("0,2\n0,\n1,2\n")


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_the_cells_of_an_array_mean_what_those_of_a_table_do(tmp_path, suffix):
    def edges_of_array(array, columns=None, nodes=NODES):
        np.save(tmp_path / "graph.npy", array)
        np.savez(tmp_path / "graph.npz", X=NODES, edges=array)
        return read_edges(tmp_path / f"graph{suffix}", read(nodes), None, columns).tolist()

    assert edges_of_array(EDGES) == edges_of_array(np.float32(EDGES).T) == EDGES
    named = pd.DataFrame(NODES, index=list("pqrs"))
    assert edges_of_array(np.array(list("pqrs"))[EDGES], nodes=named) == EDGES

    weights_first = np.column_stack([[0.5, 0.9, 0.2], EDGES])
    with pytest.raises(UserError, match="--edge-columns"):
        edges_of_array(weights_first)
    assert edges_of_array(weights_first, columns=["2", "3"]) == EDGES
    with pytest.raises(UserError, match="an edge is a line with two"):
        edges_of_array([0, 2])
