"""The networks. They are small, because a district offers tens of deposits to learn from and not thousands."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv

from .knowledge import EDGE_FEATURES

DEPTH, HEADS, WIDTH = 2, 4, 16


class Hop(NamedTuple):
    """One round of messages, from a set of nodes to those of them that are still needed, the `listeners`.

    `edges` has a row of sources, as positions in the set, over a row of targets, as positions among the listeners.
    """

    listeners: Tensor
    edges: Tensor
    attributes: Tensor

    def to(self, device: torch.device) -> "Hop":
        return Hop(*(part.to(device) for part in self))


class GraphAttention(nn.Module):
    """Multi-head graph attention (Veličković et al. 2018), which with `knowledge` also weighs each edge's features.

    The first round's heads are concatenated and the last round's averaged. A cell's own evidence reaches the score
    directly too, so that a sharp anomaly is not smoothed away.
    """

    def __init__(self, features: int, *, knowledge: bool) -> None:
        super().__init__()
        shared = {"heads": HEADS, "add_self_loops": False, "edge_dim": len(EDGE_FEATURES) if knowledge else None}
        self.knowledge = knowledge
        self.rounds = nn.ModuleList(
            [GATConv(features, WIDTH // HEADS, **shared), GATConv(WIDTH, WIDTH // HEADS, concat=False, **shared)]
        )
        self.score = nn.Linear(WIDTH // HEADS + features, 1)

    def forward(self, features: Tensor, hops: Sequence[Hop], attention: list[Tensor] | None = None) -> Tensor:
        """Return the last listeners' logits. Each round's attention, averaged over heads, is added to `attention`."""
        hidden = features
        for convolve, (listeners, edges, attributes) in zip(self.rounds, hops, strict=True):
            known = attributes if self.knowledge else None
            hidden, (_, paid) = convolve((hidden, hidden[listeners]), edges, known, return_attention_weights=True)
            hidden, features = functional.elu(hidden), features[listeners]
            if attention is not None:
                attention.append(paid.mean(dim=1))
        return self.score(torch.cat([hidden, features], dim=1))[:, 0]


class GraphConvolution(nn.Module):
    """Graph convolution (Kipf and Welling 2017): the same frame, with fixed weights in place of attention."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(GCNConv(width, WIDTH, normalize=False) for width in (features, WIDTH))
        self.score = nn.Linear(WIDTH + features, 1)

    def forward(self, features: Tensor, hops: Sequence[Hop]) -> Tensor:
        hidden = features
        for convolve, (listeners, edges, weights) in zip(self.rounds, hops, strict=True):
            hidden = convolve(hidden, torch.stack([edges[0], listeners[edges[1]]]), weights)[listeners]
            hidden, features = functional.elu(hidden), features[listeners]
        return self.score(torch.cat([hidden, features], dim=1))[:, 0]


class UNet(nn.Module):
    """A U-Net (Ronneberger et al. 2015) of three scales.

    As in the original, nothing is padded, so a patch or a tile gives exactly what the whole map would. It takes
    (patches, features, rows, columns) with sides of `SMALLEST` plus a multiple of `STRIDE`, and returns logits for all
    but a `MARGIN` round them.
    """

    MARGIN, STRIDE, SMALLEST, CHANNELS = 10, 4, 26, 8

    def __init__(self, features: int) -> None:
        super().__init__()
        channels = self.CHANNELS
        self.mix = nn.Conv2d(features, channels, 1)
        self.down = nn.ModuleList(nn.Conv2d(channels, channels, 3) for _ in range(3))
        self.up = nn.ModuleList(nn.Conv2d(2 * channels, channels, 3) for _ in range(2))
        self.score = nn.Conv2d(channels + features, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        hidden, scales = self.mix(features), []
        for level, convolve in enumerate(self.down):
            hidden = functional.elu(convolve(functional.avg_pool2d(hidden, 2) if level else hidden))
            scales.append(hidden)
        for convolve, finer in zip(self.up, scales[-2::-1], strict=True):
            hidden = functional.elu(convolve(_with_middle_of(finer, functional.interpolate(hidden, scale_factor=2))))
        return self.score(_with_middle_of(features, hidden))[:, 0]


def _with_middle_of(larger: Tensor, smaller: Tensor) -> Tensor:
    trim = (larger.shape[-1] - smaller.shape[-1]) // 2
    return torch.cat([smaller, larger[..., trim:-trim, trim:-trim]], dim=1)
