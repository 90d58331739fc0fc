"""Labels and help for parameters and results that several tools share. A tool's own docstring comes first."""

PARAMETERS = {
    "evidence": "Numeric evidence. Rasters or stacks of any CRS and cell size. Features give the distance to them.",
    "categorical": "Categorical evidence. Rasters of class codes, or polygons such as geology.",
    "fields": "Polygon fields. The attributes to use; not needed where a layer has just one text field.",
    "deposits": "Known deposits. Points, polygons, a table with coordinates, or a raster that is above 0 on ore. "
    "With a grade field and a cut-off, samples such as drillhole composites.",
    "solid": "Ore solid. A closed wireframe, in place of the deposits, for a voxel model.",
    "weight": "Weight field. How much each deposit counts, so that a mine is more than a showing.",
    "value": "Grade field. Samples at or above the cut-off are ore, and the others are known to be barren.",
    "cutoff": "Cut-off. In the unit of the grade field, or of a raster given as the deposits.",
    "barren": "Barren samples. Points known to hold no ore. Ground with no samples is never taken as barren.",
    "reference": "Reference grid. A raster whose CRS, extent and cells to use.",
    "cell_size": "Cell size. In the unit of the grid's CRS. By default, that of the finest layer.",
    "mask": "Study area. Polygons, or a raster that is 0 or missing outside it.",
    "cover": "Cover. Polygons or a raster of covered ground, where skill is then reported apart.",
    "validate": "Measure skill. Hide whole groups of deposits in turn, and see how well they are found.",
    "hold_out": "What to hide. Camps are clusters of deposits; auto means camps on a map and plan blocks in 3D.",
    "block_size": "Block size. The side of a block, or the distance that joins deposits into a camp. "
    "Sized from the data by default.",
    "folds": "Folds. How many times the model is fitted with some groups hidden.",
    "seed": "Random seed. The same seed gives the same result.",
    "targets": "Ranked targets. Polygons or, in 3D, shells, each with its reasons.",
    "report": "Report. One HTML page, verdict first.",
    "model": "Saved model. To apply elsewhere with predict.",
}
RESULTS = {
    "auc": "Area under the ROC curve for hidden deposits; 0.5 is chance. Empty if skill was not or cannot be measured.",
    "auc_whole_grid": "The AUC among all the ground, with that near the ore that the model was shown.",
    "auc_low": "Lower end of its 95% interval.",
    "auc_high": "Upper end of its 95% interval.",
    "pr_auc": "Area under the precision-recall curve, over the whole grid.",
    "nearest_auc": "The AUC of simply looking next to known ore, on the same folds.",
    "crossing": "Share of the ground at which the prediction-area curves cross.",
    "top_1": "Share of the deposits in the best 1% of the ground.",
    "top_5": "Share of the deposits in the best 5% of the ground.",
    "top_10": "Share of the deposits in the best 10% of the ground.",
    "top_20": "Share of the deposits in the best 20% of the ground.",
    "groups": "Independent camps, blocks or holes with ore.",
    "deposits_used": "Deposits, mineralised holes or ore voxels that lie on the evidence.",
    "verdict": "How far to trust the result, in a sentence.",
    "target_count": "Targets listed.",
}
