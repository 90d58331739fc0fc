"""Open evidence the way that a saved model read it."""

from collections.abc import Sequence
from typing import Any

from ...core.stack import Stack
from ...formats.files import InputFile
from ...models.scoring import Trained, matched
from .._evidence import open_evidence


def evidence_for(
    trained: Trained, evidence: Sequence[InputFile], categorical: Sequence[InputFile], **options: Any
) -> Stack:
    """The model's layers, in its order. Those that it knows as categories are never interpolated."""
    names = {layer.name.casefold() for layer in trained.layers if layer.categorical}
    known = [file for file in evidence if file.name.casefold() in names]
    return matched(trained, open_evidence(evidence, [*categorical, *known], **options))
