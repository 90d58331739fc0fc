from _spec import Workflow

workflow = Workflow(
    "District study: from surveys to ranked targets",
    """Rank a district's ground from its geological map, magnetics, gravity and a Landsat scene. The surveys are turned
    into evidence on the grid of the magnetics, and a model of the known deposits gives the map, the targets and a
    report on how well it finds deposits that it was not shown. Satellite alteration counts as missing under cover.""",
)
magnetics = workflow.input("Magnetics", sample="magnetics.tif")
gravity = workflow.input("Gravity", sample="gravity.tif")
landsat = workflow.input("Landsat 8 or 9 reflectance", sample="landsat.tif")
cover = workflow.input("Cover polygons", sample="cover.gpkg")
faults = workflow.input("Faults", sample="faults.gpkg")
intrusions = workflow.input("Intrusions", sample="intrusions.gpkg")
geology = workflow.input("Geology polygons", sample="geology.gpkg")
deposits = workflow.input("Known deposits", sample="deposits.gpkg")

# The analytic signal needs no field direction, so the workflow suits any latitude.
magnetic = workflow.step("potential_field", "Magnetic filters", grid=magnetics, filters=["residual", "analytic_signal"])
dense = workflow.step("potential_field", "Gravity filters", grid=gravity, filters=["residual", "horizontal_gradient"])
altered = workflow.step("alteration", "Iron oxide and hydroxyl", image=landsat)
exposed = workflow.step("cover", "Missing under cover", layers=[altered.output], cover=cover)
to_faults = workflow.step("distance", "Distance to faults", features=faults, reference=magnetics)
crossings = workflow.step("density", "Fault intersections", features=faults, reference=magnetics, of="intersections")
to_contact = workflow.step(
    "distance", "Distance to intrusive contacts", features=intrusions, reference=magnetics, measure_to="outlines"
)
evidence = workflow.step(
    "stack",
    "Stack the evidence",
    layers=[step.output for step in (magnetic, dense, exposed, to_faults, crossings, to_contact)],
    categorical=[geology],
    reference=magnetics,
)
model = workflow.step("prospect", "Rank the ground", evidence=[evidence.output], deposits=deposits)

workflow.output("Prospectivity", model.output)
workflow.output("Targets", model.targets)
workflow.output("Report", model.report)
workflow.output("Evidence", evidence.output)
