"""Run the conformance tests in each environment of environments.toml, or in the named ones."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
ROWS = tomllib.loads((HERE / "environments.toml").read_text(encoding="utf-8"))


def passes(name):
    row, folder = ROWS[name], ROOT / ".venv" / "conformance" / name
    python = folder / "bin" / "python"
    install = [UV, "pip", "install", "-q", "-p", python, "--exact", "--upgrade"]
    # The conftest.py above this folder needs packages that these environments lack.
    pytest = [
        python,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--confcutdir=.",
        "-p",
        "no:cacheprovider",
    ]
    try:
        run(UV, "venv", "-q", "--allow-existing", "-p", sys.executable, folder)
        run(*install, "-e", ROOT, "pytest", *row["install"])
        summary = run(*pytest, *row["tests"]).splitlines()[-1]
    except subprocess.CalledProcessError as error:
        print(f"{error.stdout}\n{name}: FAILED", flush=True)
        return False
    wanted = {re.split(r"[^\w-]", requirement)[0] for requirement in row["install"]}
    installed = run(UV, "pip", "freeze", "-q", "-p", python).split()
    versions = [line for line in installed if "==" in line and line.split("==")[0] in wanted]
    print(f"{name}: {summary}", *versions, flush=True)
    return True


def run(*command):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=HERE, check=True, **output).stdout


if __name__ == "__main__":
    names = sys.argv[1:] or list(ROWS)
    if unknown := [name for name in names if name not in ROWS]:
        sys.exit(f"There is no environment {unknown[0]!r}. Choose from: {', '.join(ROWS)}.")
    with ThreadPoolExecutor(int(os.environ.get("JOBS", 2))) as pool:
        sys.exit(0 if all(list(pool.map(passes, names))) else 1)
