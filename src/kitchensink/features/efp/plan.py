"""Compilation of all energy flow polynomials into one program with common subexpressions.

A graph has a vector on each vertex and a matrix on each edge. Three rules reduce it: parallel edges
multiply elementwise; a leaf is contracted into its neighbour's vector (a matrix-vector product); a
vertex of degree two becomes an edge (a matrix product). Up to seven edges, the only irreducible
graph is the complete graph K4, for which one special matrix is computed. Terms have a canonical
form, so a subexpression of several graphs is computed once.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

MAX_DEGREE = 7
Graph = tuple[tuple[int, int], ...]


class Op(IntEnum):
    """The operation of a step on its operands a, b and v."""

    INPUT = 0  # the weights z, the angles t, or the K4 matrix
    TIMES = 1  # vector a * vector b
    APPLY = 2  # vector b @ matrix a
    HADAMARD = 3  # matrix a * matrix b
    TRANSPOSE = 4  # matrix a.T
    CHAIN = 5  # matrix a.T @ diag(v) @ matrix b
    APPLY_HADAMARD = 6  # vector v @ (matrix a * matrix b)


# A term is (Op, operand, ...). A product is a sorted tuple of terms, to be multiplied elementwise.
# A CHAIN term has its left factor as a, whereas a CHAIN step has that factor's transpose.
Term = tuple[Any, ...]
Product = tuple[Term, ...]
Z, THETA, K4 = (Op.INPUT, "z"), (Op.INPUT, "theta"), (Op.INPUT, "k4")
Edges = dict[tuple[int, int], Product]  # holds both directions of each edge


class Plan(NamedTuple):
    """Rows (op, result, a, b, v) of register numbers, and the two vectors whose dot is each EFP.

    Vector 0 starts as z, matrix 0 as the angles and, if `uses_k4`, matrix 1 as the K4 matrix.
    """

    steps: np.ndarray
    outputs: np.ndarray
    vector_count: int
    matrix_count: int
    uses_k4: bool


@functools.cache
def load_graphs(degree: int = MAX_DEGREE) -> tuple[Graph, ...]:
    """Load the connected multigraphs with 1 to `degree` edges, in energyflow's order."""
    lines = Path(__file__).with_name("graphs.txt").read_text(encoding="utf-8").splitlines()
    edge_lists = (line.split() for line in lines if not line.startswith("#"))
    return tuple(
        tuple((int(edge[0]), int(edge[1])) for edge in edges)
        for edges in edge_lists
        if len(edges) <= degree
    )


def _build_product(*terms: Term) -> Product:
    return tuple(sorted(terms))


@functools.cache
def _transpose_matrix(matrix: Product) -> Product:
    return _build_product(
        *(
            (Op.CHAIN, _transpose_matrix(t[2]), _transpose_matrix(t[1]), t[3])
            if t[0] == Op.CHAIN
            else t
            for t in matrix
        )
    )


def _add_edge(edges: Edges, i: int, j: int, term: Term) -> Edges:
    matrix = _build_product(*edges.get((i, j), ()), term)
    return {**edges, (i, j): matrix, (j, i): _transpose_matrix(matrix)}


def _iter_reductions(
    vectors: dict[int, Product], edges: Edges
) -> Iterator[tuple[Product, Product]]:
    """Yield each reduction of a graph to the dot product of two vectors."""
    neighbours = {i: [j for j in vectors if (i, j) in edges] for i in vectors}
    min_degree = min(map(len, neighbours.values()))
    candidates = [i for i in vectors if len(neighbours[i]) == min_degree]

    def remove_vertices(*removed: int) -> tuple[dict[int, Product], Edges]:
        return (
            {i: vector for i, vector in vectors.items() if i not in removed},
            {
                pair: m
                for pair, m in edges.items()
                if pair[0] not in removed and pair[1] not in removed
            },
        )

    if len(vectors) == 2:
        for i, j in edges:
            yield vectors[i], ((Op.APPLY, edges[j, i], vectors[j]),)
    elif min_degree == 1:
        # Contract the simplest leaf first, which maximises the common subexpressions of trees.
        # The key includes the names in Op, so renaming them can change the plan and its rounding.
        leaf = min(candidates, key=lambda i: len(repr((vectors[i], edges[i, neighbours[i][0]]))))
        (i,) = neighbours[leaf]
        reduced_vectors, reduced_edges = remove_vertices(leaf)
        reduced_vectors[i] = _build_product(
            *reduced_vectors[i], (Op.APPLY, edges[leaf, i], vectors[leaf])
        )
        yield from _iter_reductions(reduced_vectors, reduced_edges)
    elif min_degree == 2:
        for k in candidates:
            i, j = neighbours[k]
            reduced_vectors, reduced_edges = remove_vertices(k)
            chain = (Op.CHAIN, edges[i, k], edges[k, j], vectors[k])
            yield from _iter_reductions(reduced_vectors, _add_edge(reduced_edges, i, j, chain))
    else:
        for pair in combinations(vectors, 2):
            has_simple_edges = all(m == (THETA,) for (i, _), m in edges.items() if i in pair)
            if has_simple_edges and all(vectors[i] == (Z,) for i in pair):
                reduced_vectors, reduced_edges = remove_vertices(*pair)
                i, j = reduced_vectors
                yield from _iter_reductions(reduced_vectors, _add_edge(reduced_edges, i, j, K4))
                return


_OPERATION_COSTS = {Op.TIMES: 1, Op.APPLY: 20, Op.HADAMARD: 50, Op.TRANSPOSE: 100, Op.CHAIN: 500}


def _add_required_steps(
    product: Product,
    is_matrix: bool,
    existing_steps: dict[Product, Term],
    new_steps: dict[Product, Term],
) -> None:
    """Add the missing steps that compute `product` to `new_steps`, operands first."""
    if product in existing_steps or product in new_steps:
        return
    step: Term
    if len(product) > 1:
        splits = [((*product[:i], *product[i + 1 :]), (t,)) for i, t in enumerate(product)]
        operands = max(splits, key=lambda split: split[0] in existing_steps)
        step = (Op.HADAMARD if is_matrix else Op.TIMES, *operands)
    elif is_matrix and (
        _transpose_matrix(product) in existing_steps or _transpose_matrix(product) in new_steps
    ):
        step = (Op.TRANSPOSE, _transpose_matrix(product))
    elif product[0][0] == Op.CHAIN:
        step = (Op.CHAIN, _transpose_matrix(product[0][1]), *product[0][2:])
    else:
        step = product[0]
    matrix_operand_count = {Op.TIMES: 0, Op.APPLY: 1}.get(step[0], 2)
    for index, operand in enumerate(step[1:]):
        _add_required_steps(operand, index < matrix_operand_count, existing_steps, new_steps)
    new_steps[product] = step


def _fuse_steps(program: dict[Product, Term]) -> dict[Product, Term]:
    """Merge each HADAMARD step into the APPLY step that is its only use, so it is not stored."""
    use_counts = Counter(operand for step in program.values() for operand in step[1:])
    fused = dict(program)
    for product, (op, *operands) in program.items():
        if op == Op.APPLY and use_counts[operands[0]] == 1:
            matrix_op, *factors = program[operands[0]]
            if matrix_op == Op.HADAMARD:
                fused[product] = (Op.APPLY_HADAMARD, *factors, operands[1])
                del fused[operands[0]]
    return fused


def _allocate_registers(
    program: dict[Product, Term], results: list[tuple[Product, Product]]
) -> Plan:
    """Assign registers. A matrix register is reused after its last use, for cache locality."""
    last_use = {operand: product for product, step in program.items() for operand in step[1:]}
    register: dict[Product, int] = {(Z,): 0, (THETA,): 0, (K4,): 1}
    matrices: set[Product] = {(THETA,), (K4,)}
    free_registers: list[int] = []
    vector_count, matrix_count, rows = 1, 2, []
    for product, (op, *operands) in program.items():
        if op == Op.INPUT:
            continue
        if op in (Op.TIMES, Op.APPLY, Op.APPLY_HADAMARD):
            register[product], vector_count = vector_count, vector_count + 1
        else:
            if not free_registers:
                free_registers, matrix_count = [matrix_count], matrix_count + 1
            register[product] = free_registers.pop()
            matrices.add(product)
        rows.append([op, register[product], *(register[o] for o in operands), 0, 0][:5])
        free_registers += sorted(
            {register[o] for o in operands if o in matrices and last_use[o] == product}
        )
    outputs = np.array([[register[a], register[b]] for a, b in results])
    return Plan(np.array(rows), outputs, vector_count, matrix_count, (K4,) in last_use)


@functools.cache
def build_plan(degree: int) -> Plan:
    """Reduce the graphs in order of size, each by the reduction with the lowest added cost."""
    program: dict[Product, Term] = {(term,): (Op.INPUT,) for term in (Z, THETA, K4)}
    results = []
    for graph in load_graphs(degree):
        edges: Edges = {}
        for i, j in graph:
            edges = _add_edge(edges, i, j, THETA)
        options = []
        for result in dict.fromkeys(_iter_reductions({i: (Z,) for i, _ in sorted(edges)}, edges)):
            new_steps: dict[Product, Term] = {}
            for vector in result:
                _add_required_steps(vector, False, program, new_steps)
            options.append(
                (sum(_OPERATION_COSTS[step[0]] for step in new_steps.values()), result, new_steps)
            )
        _, result, new_steps = min(options, key=lambda option: option[0])
        program |= new_steps
        results.append(result)
    return _allocate_registers(_fuse_steps(program), results)
