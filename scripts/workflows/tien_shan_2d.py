from _spec import Workflow

workflow = Workflow(
    "Tien Shan: graph attention from raw surveys",
    """The eastern Tien Shan copper study, from raw data. A Landsat scene gives iron oxide and hydroxyl. Stream
    sediments are cleaned, factored on the target's pathfinders, and outlined as composite anomalies. With the gravity
    residual, the distances to faults and to intrusive contacts, and the geology, they go to a graph attention network
    whose edges follow rock units and faults. Surface evidence counts as missing under cover.""",
    quick={"Measure skill": False, "Cell size": 400.0},
)
landsat = workflow.input("Landsat 8 or 9 reflectance", sample="landsat.tif")
sediments = workflow.input("Geochemical samples", sample="stream_sediments.csv")
target = workflow.input("Target element", default="Cu")
crs = workflow.input("CRS of the samples", optional=True)
gravity = workflow.input("Gravity", sample="gravity.tif")
faults = workflow.input("Faults", sample="faults.gpkg")
intrusions = workflow.input("Intrusions", sample="intrusions.gpkg")
geology = workflow.input("Geology polygons", sample="geology.gpkg")
cover = workflow.input("Cover polygons", sample="cover.gpkg")
deposits = workflow.input("Known deposits", sample="deposits.gpkg")
cell_size = workflow.input("Cell size", default=100.0)
validate = workflow.input("Measure skill", default=True)

altered = workflow.step("alteration", "Iron oxide and hydroxyl", image=landsat)
grid = workflow.step("stack", "Alteration on the study grid", layers=[altered.output], cell_size=cell_size).output
clean = workflow.step("clean_assays", "Clean the assays", samples=sediments, crs=crs)
factors = workflow.step("geochem_factors", "Pathfinders and factors", samples=clean.output, target=target)
anomalies = workflow.step(
    "anomalies", "Composite anomalies", samples=clean.output, groups=factors.loadings, reference=grid
)
exposed = workflow.step("cover", "Missing under cover", layers=[grid, anomalies.output], cover=cover, reference=grid)
residual = workflow.step("potential_field", "Remove the regional trend", grid=gravity, filters=["residual"])
to_faults = workflow.step("distance", "Distance to faults", features=faults, reference=grid)
to_contact = workflow.step(
    "distance", "Distance to intrusive contacts", features=intrusions, reference=grid, measure_to="outlines"
)
evidence = workflow.step(
    "stack",
    "Stack the evidence",
    layers=[step.output for step in (exposed, residual, to_faults, to_contact)],
    categorical=[geology],
    reference=grid,
)
model = workflow.step(
    "gat",
    "Graph attention network",
    evidence=[evidence.output],
    deposits=deposits,
    faults=faults,
    cover=cover,
    validate=validate,
)

workflow.output("Prospectivity", model.output)
workflow.output("Targets", model.targets)
workflow.output("Report", model.report)
workflow.output("Evidence", evidence.output)
workflow.output("Geochemical anomalies", anomalies.output)
workflow.output("Factor report", factors.report)
workflow.output("Alteration report", altered.report)
