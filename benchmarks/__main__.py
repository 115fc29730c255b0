"""Every workload beside its peer, as one table. Each module runs in a process of its own, so none burdens the next."""

import subprocess
import sys

from benchmarks.timing import HEADER

MODULES = ["tables", "patients", "batch_file", "linear", "comparisons", "interfaces", "gateway"]

print(HEADER, flush=True)
for module in sys.argv[1:] or MODULES:
    run = subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], stdout=subprocess.PIPE, text=True, check=True)
    print(run.stdout.partition(HEADER + "\n")[2], end="", flush=True)
