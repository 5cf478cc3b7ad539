import re
import runpy
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[5] / "docs/python.md"


def test_the_manuals_snippets_run(tmp_path, gate_only, capsys):
    program = tmp_path / "manual.py"
    program.write_text(
        "".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    )
    names = runpy.run_path(str(program))
    assert capsys.readouterr().out.startswith("HelloAll inside <untrusted-")
    names["test_the_agent"](gate_only)


def test_the_stub_matches_the_module():
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "exeat._native"], check=True)
