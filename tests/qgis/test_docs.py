import re
import subprocess
import sys


def test_the_manuals_pyqgis_examples_run_as_written(checkout, tmp_path):
    page = (checkout / "docs" / "qgis.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL))
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert float(re.search(r"Held-out AUC: (\S+)", run.stdout)[1]) > 0.7
    assert re.search(r"^1 [AB] \w+", run.stdout, flags=re.MULTILINE)
    assert (tmp_path / "study.qgz").is_file()
