"""Every benchmark, as one Markdown table: python -m tests.benchmarks"""

import subprocess
import sys

print("| Work | Size | Measured | Target | | Detail |\n|---|---|---|---|---|---|", flush=True)
for name in ("app", "search", "serving", "transcripts", "use", "doctor", "history", "sync", "growth", "everything"):
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
