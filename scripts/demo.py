"""Make the sample data, run shipped workflows on it through qgis_process, and save a QGIS project of each.

Usage: scripts/with-qgis python scripts/demo.py FOLDER [WORKFLOW ...]
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import headless  # noqa: F401
from mineral_prospectivity.processing_provider.provider import PROVIDER_IDS
from mineral_prospectivity.processing_provider.workflow import DEMONSTRATIONS, Workflow, workflow_file
from mineral_prospectivity.prospectivity_plugin.sample_project import save_project


def qgis_process(algorithm: str, parameters: dict[str, Any]) -> None:
    print(f"qgis_process run {algorithm}", flush=True)
    job = json.dumps({"inputs": parameters})
    run = subprocess.run(["qgis_process", "run", algorithm, "-"], input=job, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(f"{algorithm} failed:\n{run.stdout[-3000:]}\n{run.stderr[-3000:]}")


def main(folder: Path, names: list[str]) -> None:
    samples = folder / "sample_data"
    qgis_process(f"{PROVIDER_IDS['2d']}:sample_data", {"OUTPUT": str(samples)})
    for name in names:
        workflow = Workflow(workflow_file(name))
        parameters = workflow.sample_parameters(samples, folder / name)
        qgis_process(str(workflow_file(name)), parameters)
        print(f"  Project: {save_project(workflow, parameters, folder / f'{name}.qgz')}")
        for report in sorted((folder / name).glob("*.html")):
            print(f"  Report:  {report}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:] or list(DEMONSTRATIONS.values()))
