"""How an oblique plane is turned for viewing, alike in Slicer and in the report."""

import math
from collections.abc import Sequence

Vector = Sequence[float]
LEFT, BACK, HEAD, FEET = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, -1)
# Right and down on the screen, by the axis that the plane is most nearly across.
HANGINGS = ((BACK, FEET), (LEFT, FEET), (LEFT, BACK))


def hung_plane(first: Vector, second: Vector, third: Vector) -> tuple[Vector, Vector]:
    """Right and down for the plane through three LPS points, like the nearest standard view.

    Where the points are in line, it is the plane through that line that is nearest to axial.
    """
    along, aside = _minus(second, first), _minus(third, first)
    candidates = (_cross(along, aside), _cross(along, _cross(HEAD, along)), BACK)
    normal = _unit(next(vector for vector in candidates if math.hypot(*vector) > 1e-3))
    usual_right, usual_down = HANGINGS[max(range(3), key=lambda axis: abs(normal[axis]))]
    right = _unit(_cross(normal, _cross(usual_right, normal)))
    down = _cross(normal, right)
    return right, down if _dot(down, usual_down) > 0 else _minus((0, 0, 0), down)


def _minus(a: Vector, b: Vector) -> Vector:
    return [x - y for x, y in zip(a, b, strict=True)]


def _dot(a: Vector, b: Vector) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def _cross(a: Vector, b: Vector) -> Vector:
    return [a[(n + 1) % 3] * b[(n + 2) % 3] - a[(n + 2) % 3] * b[(n + 1) % 3] for n in range(3)]


def _unit(a: Vector) -> Vector:
    return [x / math.hypot(*a) for x in a]
