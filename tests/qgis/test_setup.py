import json
import os
import subprocess
import sys
from pathlib import Path

import processing
import pytest
from mineral_prospectivity.processing_provider import bundle, engine, installer, settings
from mineral_prospectivity.processing_provider.workflow import Workflow
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback, QgsSettings
from qgis.PyQt.QtNetwork import QNetworkProxy

SET_UP = "prospectivity:setup_engine"
ENGINE = os.environ["PROSPECTIVITY_PYTHON"]


class CancelsAtPip(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.steps = []

    def setProgressText(self, text):
        self.steps.append(text.split()[0])
        if text.startswith("Downloading"):
            self.cancel()


def qgis_process(environment, algorithm, **parameters):
    command = ["qgis_process", "run", algorithm, "-"]
    job = json.dumps({"inputs": parameters}, default=str)
    run = subprocess.run(command, input=job, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr[-2000:]
    return json.loads(run.stdout)["results"]


def test_an_adopted_engine_is_remembered_after_a_restart(new_profile, samples, tmp_path):
    assert qgis_process(new_profile, SET_UP, PYTHON=ENGINE)["PYTHON"] == ENGINE
    results = qgis_process(
        new_profile, "prospectivity:stack", LAYERS=samples / "gravity.tif", OUTPUT=tmp_path / "a.tif"
    )
    assert results["LAYERS"] == ["gravity"]


def test_the_zip_builds_its_own_engine_in_a_clean_profile(request, monkeypatch, new_profile, samples, tmp_path):
    if not request.config.getoption("--download"):
        pytest.skip("downloads and compiles for several minutes; run: make test-install")
    python = Path(qgis_process(new_profile, SET_UP)["PYTHON"])
    assert python.is_relative_to(new_profile["QGIS_CUSTOM_CONFIG_PATH"])
    kernels = set(python.parents[1].rglob("*.nbc"))
    inputs = {"EVIDENCE": samples / "evidence.tif", "DEPOSITS": samples / "deposits.gpkg"}
    outputs = {"OUTPUT": tmp_path / "é.tif", "TARGETS": tmp_path / "é.gpkg", "REPORT": tmp_path / "é.html"}
    assert qgis_process(new_profile, "prospectivity:prospect", **inputs, **outputs)["AUC"] > 0.7
    monkeypatch.setenv("PROSPECTIVITY_PYTHON", str(python))
    for path in sorted(bundle.WORKFLOWS.iterdir()):
        workflow = Workflow(path)
        processing.run(workflow, workflow.sample_parameters(samples, tmp_path / path.stem, quick=True))
    compiled_later = set(python.parents[1].rglob("*.nbc")) - kernels
    assert kernels
    assert not sorted(path.name for path in compiled_later)


def test_a_cancelled_set_up_resumes_in_the_same_environment(tmp_path):
    first, second = CancelsAtPip(), CancelsAtPip()
    for feedback in (first, second):
        with pytest.raises(QgsProcessingException, match="carries on from here"):
            processing.run(SET_UP, {"FOLDER": str(tmp_path / "moteur à essai")}, feedback=feedback)
    assert (first.steps, second.steps) == (["Creating", "Downloading"], ["Downloading"])
    assert not settings.register().getSetting(settings.PYTHON)


def test_an_interpreter_without_the_engine_is_not_adopted():
    with pytest.raises(QgsProcessingException, match="-m pip install"):
        processing.run(SET_UP, {"PYTHON": sys.executable})


def test_a_program_that_is_not_python_is_refused(tmp_path):
    with pytest.raises(QgsProcessingException, match=r"is not Python 3\.11"):
        processing.run(SET_UP, {"BASE_PYTHON": __file__, "FOLDER": str(tmp_path)})


def test_a_folder_of_the_users_files_is_left_alone(tmp_path):
    (tmp_path / "assays.csv").touch()
    with pytest.raises(QgsProcessingException, match="holds other files"):
        processing.run(SET_UP, {"FOLDER": str(tmp_path)})
    assert [path.name for path in tmp_path.iterdir()] == ["assays.csv"]


def test_an_engine_from_before_an_upgrade_is_noticed(monkeypatch):
    monkeypatch.delenv("PROSPECTIVITY_PYTHON")
    engine.remember(ENGINE)
    try:
        assert engine.problem() is None
        monkeypatch.setattr(engine, "version", lambda: "99.0")
        assert "the plugin is 99.0" in engine.problem()
    finally:
        settings.write(settings.PYTHON, "")
        QgsSettings().remove("mineral_prospectivity")


def test_qgiss_proxy_is_put_in_the_form_that_pip_reads():
    manager = QgsNetworkAccessManager.instance()
    manager.setFallbackProxyAndExcludes(
        QNetworkProxy(QNetworkProxy.HttpProxy, "proxy.test", 8080, "zoë", "p@ss"), [], []
    )
    try:
        assert installer.proxy_variables()["https_proxy"] == "http://zo%C3%AB:p%40ss@proxy.test:8080"
    finally:
        manager.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])


def test_being_offline_is_not_blamed_on_the_python_version():
    printed = "WARNING: Retrying after connection broken by 'NewConnectionError'\nERROR: No matching distribution found"
    assert "proxy" in installer.explain(printed)
