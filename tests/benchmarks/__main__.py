"""Every benchmark, as Markdown tables: python -m tests.benchmarks [--home DIR] [SIZE ...]"""

import subprocess
import sys

ON_ANY_HOME = ("app", "search", "serving", "doctor", "sync", "everything")
ON_THEIR_OWN_INPUTS = ("transcripts", "use", "history", "claude_mem", "growth")

print("| Work | Size | Measured | Target | | Detail |\n|---|---|---|---|---|---|", flush=True)
for name in (*(() if sys.argv[1:] else ON_THEIR_OWN_INPUTS), *ON_ANY_HOME):
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *sys.argv[1:]], check=True)
