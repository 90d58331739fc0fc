"""A full Landsat scene through `alteration`, against reading it whole into scikit-learn's PCA and scipy's filter."""

import sys
import tempfile
from pathlib import Path

from _timing import ROOT, report, run_process, run_tool

SIDE = 7800


def peer(image: str, output: str) -> None:
    """The same four layers in the same format, with no masking."""
    import numpy as np
    import rasterio
    from scipy.ndimage import gaussian_filter
    from sklearn.decomposition import PCA

    with rasterio.open(image) as file:
        bands, profile = file.read(), file.profile
    profile |= {"count": 4, "tiled": True, "blockxsize": 256, "blockysize": 256, "interleave": "band"}
    with rasterio.open(output, "w", **profile, compress="zstd", zstd_level=1, num_threads="all_cpus") as file:
        for band, (used, bright, dark) in enumerate([([0, 2, 3, 4], 1, 0), ([0, 3, 4, 5], 2, 3)], 1):
            pca = PCA()
            scores = pca.fit_transform(bands[used].reshape(4, -1).T)
            contrast = pca.components_[:, bright] - pca.components_[:, dark]
            best = np.abs(contrast).argmax()
            smooth = gaussian_filter(scores[:, best].reshape(bands.shape[1:]) * np.sign(contrast[best]), 1, truncate=3)
            del scores
            smooth = (smooth - smooth.mean()) / smooth.std()
            file.write(smooth, band)
            file.write(sum((smooth > k).astype(np.float32) for k in (2, 2.5, 3)), band + 2)


def main() -> None:
    sys.path.append(str(ROOT / "benchmarks" / "cases"))
    from _scenes import write_scene

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        image = write_scene(folder, SIDE, tiled=True)
        ours = run_tool("alteration", image=image, output=folder / "ours.tif")
        theirs = run_process([sys.executable, __file__, image, folder / "theirs.tif"])
    report(
        f"Alteration: {SIDE:,} x {SIDE:,} cells, six bands, file to file",
        ours.seconds,
        "scikit-learn PCA and scipy on the whole scene",
        theirs.seconds,
        2,
        peak_mb=ours.peak_mb,
        limit_mb=1000,
        note=f"The peer peaks at {theirs.peak_mb:,.0f} MB.",
    )


if __name__ == "__main__":
    peer(*sys.argv[1:]) if sys.argv[1:] else main()
