"""Ridge logistic regression by Newton's method: a few milliseconds a fit, with no heavy import."""

import numpy as np


def ridge_logistic(design: np.ndarray, ore: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    """Coefficients that minimise the weighted log loss plus `penalty` / 2 times their squares, intercept last."""
    design = np.column_stack([design, np.ones(len(design))]).astype(float)
    ridge = np.append(np.full(design.shape[1] - 1, penalty), 1e-6)
    coefficients = np.zeros(design.shape[1])
    for _ in range(50):
        chance = (1 + np.tanh(design @ coefficients / 2)) / 2
        gradient = design.T @ (weights * (chance - ore)) + ridge * coefficients
        scaled = design * np.sqrt(weights * chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), gradient)
        coefficients -= step / max(1, np.abs(design @ step).max() / 8)
        if np.abs(step).max() < 1e-4:
            break
    return coefficients
