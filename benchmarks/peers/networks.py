"""An epoch on receptive fields against one on the full graph, and the whole tool on 10 million cells."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from _timing import ROOT, report, run_tool, timed

sys.path += [str(ROOT), str(ROOT / "benchmarks" / "cases")]

from _maps import write_deposits, write_faults, write_layers


def against_full_graph() -> None:
    import torch
    from torch.nn import functional

    from prospectivity.core.tiles import thread_count
    from prospectivity.models.encoding import Encoder
    from prospectivity.models.ground import prepare, survey
    from prospectivity.models.labels import Labels
    from prospectivity.models.networks import training as fitting
    from prospectivity.models.networks.methods import KnowledgeAttention
    from prospectivity.synthetic.district import make_district

    district, random = make_district(columns=700, rows=700, cell_size=60, cover=0), np.random.default_rng(0)
    grid, method = district.grid, KnowledgeAttention()
    prepared = prepare(method, survey(district.evidence, Labels.of(grid.locate(district.known)), 0))
    training = prepared.training(np.arange(len(district.known)), 0)
    view, encoder = method.view(prepared.settings), Encoder.fit(training)
    cells = training.ore.followed_by(training.contrast(view.others, random)).cells
    cells, first = np.unique(cells, return_index=True)
    ore, block = first < len(training.ore), view.read(district.evidence, grid.window)
    bag = fitting.Bag(view.gather(block, cells, encoder), ore, 1 / np.bincount(ore)[ore.astype(int)])
    network = fitting.new_network(view, len(encoder.rows))
    optimiser = fitting.new_optimiser(network)

    whole = view.gather(block, np.arange(grid.size), encoder)
    features, (_, edges, attributes) = torch.from_numpy(whole.features), whole.layout[0]

    def full_logits() -> torch.Tensor:
        hidden = features
        for convolve in network.rounds:
            hidden = functional.elu(convolve(hidden, edges, attributes))
        return network.score(torch.cat([hidden, features], dim=1))[cells, 0]

    def full_epoch() -> None:
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(full_logits(), torch.tensor(ore).float()).backward()
        optimiser.step()

    seconds = timed(lambda: fitting.train_step(view, network, optimiser, bag, random), repeat=10)
    torch.set_num_threads(thread_count())
    peer_seconds = timed(full_epoch, repeat=2)
    with torch.no_grad():
        ours = view.logits(network, torch.from_numpy(bag.batch.features), bag.batch.layout)
        gap = (ours - full_logits()).abs().max()
    note = f"{len(cells)} labelled cells; logits differ by {gap:.0e}. We use one thread and the peer all."
    report(
        "Graph attention: an epoch, 490,000 cells", seconds, "Full-graph torch-geometric", peer_seconds, 50, note=note
    )


def at_scale(folder: Path) -> None:
    side = 3163
    files = {"evidence": write_layers(folder, side, 10), "deposits": write_deposits(folder, side, 10)}
    run = run_tool("gat", **files, faults=write_faults(folder, side), validate=False, output=folder / "out.tif")
    report("Graph attention: train and predict 10 million cells", run.seconds, peak_mb=run.peak_mb, limit_mb=2048)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        against_full_graph()
        at_scale(Path(temporary))
