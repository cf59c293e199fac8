"""Keeping a descent inside the constraints outside which the objective may not be called."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from anneal.core.protocols import Bools, Floats
from anneal.landscapes.search.cube import HORIZON
from anneal.landscapes.search.differences import blind_steps
from anneal.landscapes.search.evaluator import Evaluator
from anneal.landscapes.search.margins import Margins

CLEARANCE = 3.0  # difference steps from such a constraint, so that every difference is allowed


@dataclass(frozen=True)
class KeepFeasibleGuard:
    """Projects points into the margins `is_guarded`, with calls of the constraints alone."""

    evaluator: Evaluator
    margins: Margins
    is_guarded: Bools

    @classmethod
    def build(cls, evaluator: Evaluator) -> KeepFeasibleGuard | None:
        """The guard for the constraints that have `keep_feasible`, if any do."""
        constraints, margins = evaluator.constraints, evaluator.margins
        if margins is None or all(each.keep_feasible is None for each in constraints):
            return None
        x = evaluator.get_best_vector()
        flags = [
            np.broadcast_to(
                each.keep_feasible is not None and each.keep_feasible,
                evaluator.context.run(each.values, x).size,
            )
            for each in constraints
        ]
        is_guarded = np.concatenate(flags)[margins.rows] & margins.is_smooth
        return cls(evaluator, margins, is_guarded) if is_guarded.any() else None

    def compute_clearances(self, u: Floats, jacobian: Floats) -> Floats:
        """The least value of each margin near `u`, given its gradient in continuous variables."""
        changes = abs(jacobian) * blind_steps(u)[self.evaluator.cube.smooth]
        return np.where(self.is_guarded, CLEARANCE * changes.max(axis=1), 0.0)

    def project_point(self, u: Floats) -> Floats:
        """`u` itself if it is clear of the guarded margins, or else a near point that is."""
        cube, smooth, rows = self.evaluator.cube, self.evaluator.cube.smooth, self.is_guarded

        def embed_point(v: Floats) -> Floats:
            point = u.copy()
            point[smooth] = v
            return cube.clip(point)

        def compute_margins(v: Floats) -> Floats:
            return self.margins.of(self.evaluator.evaluate_constraints(embed_point(v)))[rows]

        start, jacobian = u[smooth], self._compute_jacobian(u)
        clearances = self.compute_clearances(u, jacobian)[rows]
        if (
            not np.isfinite(jacobian[rows]).all()
            or (compute_margins(start) >= clearances / 2).all()
        ):
            return u
        norms = np.where(clearances > 0, abs(jacobian[rows]).max(axis=1), 1.0)
        sides = np.array([cube.low, cube.high])[:, smooth]
        nearest = minimize(
            lambda v: ((v - start) @ (v - start) / 2, v - start),
            start,
            jac=True,
            method="SLSQP",
            bounds=Bounds(*np.where(abs(sides) < HORIZON, sides, sides * math.inf)),
            constraints={
                "type": "ineq",
                "fun": lambda v: (compute_margins(v) - clearances) / norms,
                "jac": lambda v: self._compute_jacobian(embed_point(v))[rows] / norms[:, None],
            },
            options={"ftol": 1e-14},
        )
        return embed_point(nearest.x) if np.isfinite(nearest.x).all() else u

    def _compute_jacobian(self, u: Floats) -> Floats:
        cube, margins = self.evaluator.cube, self.margins
        steps = np.where(u + blind_steps(u) < cube.high, 1.0, -1.0) * blind_steps(u)
        slopes = self.evaluator.constraint_slopes(u, steps)[margins.rows]
        return (slopes * margins.weights[:, None])[:, cube.smooth]
