"""Run benchmarks, and put their tables into docs/benchmarks.md: what `make bench` does.

Each block `<!-- script arguments -->` ... `<!-- end -->` of that page gets what the script prints.
Name some scripts to run only those.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
BLOCK = re.compile(r"<!-- (\w+\.py.*?) -->\n.*?<!-- end -->", re.DOTALL)


def main(*wanted):
    for block in list(BLOCK.finditer(PAGE.read_text())):
        script, *arguments = block[1].split()
        if wanted and script not in wanted:
            continue
        print(block[1], file=sys.stderr)
        tables = subprocess.check_output([sys.executable, HERE / script, *arguments], text=True)
        tables = re.sub(r" +$", "", tables, flags=re.MULTILINE).strip()
        fresh = f"<!-- {block[1]} -->\n\n{tables}\n\n<!-- end -->"
        PAGE.write_text(PAGE.read_text().replace(block[0], fresh))


if __name__ == "__main__":
    main(*sys.argv[1:])
