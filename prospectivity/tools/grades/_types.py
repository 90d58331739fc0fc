"""The grade methods, by the names that users choose them by."""

from typing import Literal

Method = Literal[
    "blend",
    "kriging",
    "indicator_kriging",
    "inverse_distance",
    "nearest_neighbour",
    "random_forest",
    "knn",
    "gaussian_process",
    "decision_tree",
    "neural_network",
    "nonlinear_regression",
    "grid_svr",
    "ga_svr",
    "rfknn_mpa",
]
Tuning = Literal["quick", "bayesian", "none"]
Unassayed = Literal["missing", "background"]
