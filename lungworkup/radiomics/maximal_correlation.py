"""The GLCM's maximal correlation coefficient, as the second singular value of the matrix scaled by its marginals."""

import numpy as np
from scipy.linalg.lapack import dstebz, dsytrd

from lungworkup.images.volume import Array
from lungworkup.radiomics.cells import Matrices

EPSILON = np.spacing(1)
EIGENVALUE_TOLERANCE = 1e-9
BY_VALUE, BY_RANK = 1, 2
# LAPACK's usual block of 32 columns is slower on matrices this small.
BLOCK = 8


def maximal_correlation(cells: Matrices, probability: Array, rows: Array, columns: Array) -> Array:
    """Compute MCC for each matrix. If `rows` is `columns`, the cells are one triangle of a symmetric matrix."""
    first = cells.matrix * rows.shape[1]
    row, column = first + cells.level, first + cells.column
    scaled = probability / np.sqrt(rows.take(row) * columns.take(column) + EPSILON)
    ranks = (rows + columns > 0).cumsum(axis=1) - 1
    sizes = ranks[:, -1] + 1
    places = ranks.take(column) * sizes.take(cells.matrix) + ranks.take(row)
    solve = _second_eigenvalue if rows is columns else _second_singular_value
    # Two levels that meet only each other predict each other fully, as they often do in a small nodule.
    is_full = np.maximum.reduceat(scaled, cells.starts) > 1 - EIGENVALUE_TOLERANCE
    is_full &= np.diff(cells.starts, append=len(scaled)) > 1
    correlation = is_full.astype(float)
    starts = [*cells.starts.tolist(), len(scaled)]
    for index, size in enumerate(sizes.tolist()):
        if size > 1 and not is_full[index]:
            own, matrix = slice(starts[index], starts[index + 1]), np.zeros(size * size)
            matrix[places[own]] = scaled[own]
            correlation[index] = solve(matrix.reshape(size, size).T)
    return correlation


def _second_eigenvalue(triangle: Array) -> float:
    """Find the second largest magnitude among a symmetric matrix's eigenvalues, by bisection."""
    size = len(triangle)
    _, diagonal, beside, _, _ = dsytrd(triangle, lower=1, lwork=BLOCK * size, overwrite_a=1)
    second = abs(dstebz(diagonal, beside, BY_RANK, 0, 0, size - 1, size - 1, EIGENVALUE_TOLERANCE, "E")[1].item(0))
    found, negative, _, _, _ = dstebz(diagonal, beside, BY_VALUE, -2, -second, 0, 0, EIGENVALUE_TOLERANCE, "E")
    return min(abs(negative[0]) if found else second, 1)


def _second_singular_value(matrix: Array) -> float:
    return np.linalg.svd(matrix, compute_uv=False)[1]
