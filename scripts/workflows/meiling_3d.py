"""The Meiling South study's path: distances and angles to the ore controls, Apriori rules, naive Bayes and an SVM."""

from _spec import Workflow

workflow = Workflow(
    "Association rules and SVM in 3D (Meiling)",
    "Measures each voxel's distance and direction to every wireframe, and adds a geophysical inversion. Apriori finds "
    "the rules for the highest and lowest classes of grade. A support vector machine and naive Bayes rank the voxels, "
    "the rules are checked against both, and the SVM is tried again on the layers that rules or chi-square select.",
    quick={"Voxel size": 40.0, "Folds": 2, "Most conditions": 2, "Selections to compare": ["rules"]},
)
collar = workflow.input("Collars", sample="collar.csv")
survey = workflow.input("Surveys", sample="survey.csv", optional=True)
assays = workflow.input("Assays", sample=["assay.csv"])
grade = workflow.input("Grade field", default="Au_ppm")
cutoff = workflow.input("Cut-off", default=1.0)
controls = workflow.input(
    "Faults, contacts and solids",
    sample=[f"wireframes/{name}.ts" for name in ("main_fault", "cross_fault", "andesite_base", "diorite")],
)
inversion = workflow.input("Inversion", sample="chargeability.mod")
mesh = workflow.input("Inversion mesh", sample="inversion.msh", optional=True)
dem = workflow.input("Elevation model", sample="dem.tif", optional=True)
voxel = workflow.input("Voxel size", default=25.0)
step = workflow.input("Width of a distance band", default=30.0)
longest = workflow.input("Most conditions", default=4)
selections = workflow.input("Selections to compare", default=["none", "rules", "chi_square"])
folds = workflow.input("Folds", default=5)

holes = workflow.step("drillholes", "Desurvey", collar=collar, survey=survey, intervals=assays)
grid = workflow.step(
    "voxel_grid", "Voxel grid", around=[holes.output], surfaces=controls, margin=0.0, cell_size=voxel, dem=dem
)
fields = workflow.step(
    "surface_fields",
    "Distances and angles",
    surfaces=controls,
    reference=grid.output,
    fields=["distance", "horizontal_angle", "vertical_angle"],
)
physics = workflow.step("import_model", "Import the inversion", model=inversion, mesh=mesh, reference=grid.output)

samples = {"evidence": [fields.output, physics.output], "deposits": holes.output, "value": grade}
tested = {**samples, "cutoff": cutoff, "folds": folds}
svm = workflow.step("prospect", "Support vector machine", **tested, method="svm")
bayes = workflow.step("prospect", "Gaussian naive Bayes", **tested, method="naive_bayes")
mining = {**samples, "distance_step": step, "max_length": longest, "models": [svm.output, bayes.output]}
rich = workflow.step("rules", "Rules for high grade", **mining)
lean = workflow.step("rules", "Rules for low grade", **mining, grade_class=1)
chosen = workflow.step("compare", "Compare selections", **tested, methods=["svm"], selections=selections)

workflow.output("Prospectivity", svm.output)
workflow.output("Targets", svm.targets)
workflow.output("SVM report", svm.report)
workflow.output("Naive Bayes score", bayes.output)
workflow.output("Naive Bayes report", bayes.report)
workflow.output("High-grade rule map", rich.output)
workflow.output("High-grade rules", rich.report)
workflow.output("Low-grade rule map", lean.output)
workflow.output("Low-grade rules", lean.report)
workflow.output("Comparison report", chosen.report)
