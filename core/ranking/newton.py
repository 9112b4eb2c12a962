"""Newton's method for the concave log densities of both models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from patternscreen.core.arrays import Floats, Mask, Matrix, Vector

MAX_ITERATIONS = 100
LONGEST_STEP = 8.0
# With no value to check it by, a step is shorter.
BLIND_STEP = 1.0
HALVINGS = 30
# A gain below this share of the value is lost in rounding.
NEGLIGIBLE_GAIN = 1e-12
# With large weights rounding stops the climb sooner, which is harmless this near the top.
SMALL_GAIN = 1e-6
# Near a true maximum the steps vanish with the gain. Towards one at infinity they stay near 1.
RUNAWAY_STEP = 0.05
# Curvature below this, once each parameter's own is scaled to 1, is none.
FLAT = 1e-13

Value = Callable[[Vector], float]
# The gradient, and the information: minus the Hessian.
Derivatives = Callable[[Vector], tuple[Vector, Matrix]]


@dataclass(frozen=True)
class Maximum:
    point: Vector
    information: Matrix
    iterations: int
    converged: bool
    is_unbounded: Mask


def maximize(value: Value, derivatives: Derivatives, start: Vector) -> Maximum:
    point, height = start, value(start)
    for iteration in range(1, MAX_ITERATIONS + 1):
        gradient, information = derivatives(point)
        root = covariance_root(information)
        step = root @ (root.T @ gradient)
        gain = float(gradient @ step)
        is_unbounded = np.abs(step) > RUNAWAY_STEP
        if gain <= NEGLIGIBLE_GAIN * (1 + abs(height)):
            last = point if is_unbounded.any() else point + step
            return Maximum(last, information, iteration, True, is_unbounded)
        length = min(1.0, LONGEST_STEP / np.abs(step).max())
        for _ in range(HALVINGS):
            if height < (reached := value(point + length * step)) < np.inf:
                break
            length /= 2
        else:
            if gain <= SMALL_GAIN:
                return Maximum(point, information, iteration, True, is_unbounded)
            break
        point, height = point + length * step, reached
    return Maximum(point, information, iteration, False, np.zeros(len(point), dtype=bool))


def finish(derivatives: Derivatives, stopped: Maximum, is_unbounded: Mask) -> Maximum:
    """Goes on by the gradient alone, given which parameters truly have no maximum.

    Beside very heavy terms, what light ones gain is lost in the rounding of the value.
    """
    point, converged, iterations = stopped.point, False, stopped.iterations
    while not converged and iterations < stopped.iterations + MAX_ITERATIONS:
        gradient, information = derivatives(point)
        root = covariance_root(information)
        step = np.where(is_unbounded, 0, root @ (root.T @ gradient))
        if not np.isfinite(longest := np.abs(step).max()):
            break
        point, iterations = point + step / max(longest / BLIND_STEP, 1), iterations + 1
        converged = bool(longest <= RUNAWAY_STEP)
    return Maximum(point, information, iterations, converged, is_unbounded)


def covariance_root(information: Matrix) -> Matrix:
    """R such that R R' inverts the information. Flat directions get a vast variance."""
    scale = 1 / np.sqrt(np.maximum(np.diag(information), FLAT))
    curvatures, directions = np.linalg.eigh(np.nan_to_num(information * scale * scale[:, None]))
    root: Floats = scale[:, None] * directions / np.sqrt(np.maximum(curvatures, FLAT))
    return root
