"""The code of an earlier commit, to run on today's libraries."""

import compileall
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAST_RELEASE = "b954489"


def checked_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True).stdout
    (code := Path(folder, commit)).mkdir()
    subprocess.run(["tar", "x", "-C", code], input=archive, check=True)
    compileall.compile_dir(code / "sodagen", quiet=1)  # as an installed package is
    return code
