import subprocess
import sys

import pytest

from twoway import checks


@pytest.mark.parametrize(
    ("own", "file"),
    [
        ("0::/pod/box", "pod/box/memory.max"),
        ("0::/pod/box", "pod/memory.max"),
        ("0::/", "memory.max"),
        ("3:cpu:/\n4:memory:/docker/box", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_containers_limit_counts(own, file, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "CGROUPS", tmp_path)
    monkeypatch.setattr(checks, "OWN_CGROUPS", tmp_path / "own")
    (tmp_path / "own").write_text(own)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("max\n")
    checks.check_memory(3e8, "This", "")
    (tmp_path / file).write_text("200000000\n")
    with pytest.raises(MemoryError, match=r"0\.3 GB, and this container may use 0\.2 GB"):
        checks.check_memory(3e8, "This", "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.parametrize(("kind", "used"), [("AS", "vms"), ("DATA", "data")])
def test_a_processs_limit_counts(kind, used):
    program = f"""
import resource, psutil
from twoway.checks import check_memory
resource.setrlimit(resource.RLIMIT_{kind}, [psutil.Process().memory_info().{used} + 2 * 10**8] * 2)
check_memory(1e8, "Little", "")
check_memory(3e8, "Much", "")
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "Much would need 0.3 GB, and this process's limit leaves 0.2 GB" in said
