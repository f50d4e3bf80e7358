import shutil
import subprocess
import sys


def test_no_skips_fails_every_kind_of_skip(tmp_path, pytestconfig):
    shutil.copy(pytestconfig.rootpath / "conftest.py", tmp_path)
    (tmp_path / "test_a.py").write_text("import pytest\npytest.importorskip('not_installed')")
    (tmp_path / "test_b.py").write_text("import pytest\ndef test(): pytest.skip('no data')")
    command = [sys.executable, "-m", "pytest", "-q", "-n1", "--no-skips"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 failed, 1 error" in run.stdout
