"""The names of the fields, apart from their kernels so that declaring a tool does not load the compiler."""

from typing import Literal, get_args

Field = Literal[
    "distance",
    "signed_distance",
    "horizontal_angle",
    "horizontal_sin",
    "horizontal_cos",
    "vertical_angle",
    "slope",
    "undulation",
    "thickness",
    "beyond_edge",
]
FIELDS: tuple[Field, ...] = get_args(Field)
