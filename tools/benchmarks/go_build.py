"""Finds a Go toolchain and builds the Go contenders."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from model import BenchError

OLDEST_GO = (1, 22)


def build_go(build: Path) -> None:
    """Builds bin/bench_go in the build folder, or raises BenchError."""
    command = [_find_go(build / "go"), "build", "-buildvcs=false", "-o", str(build / "bin" / "bench_go"), "."]
    environment = {**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(build / "go-cache")}
    sources = Path(__file__).with_name("go")
    if subprocess.run(command, cwd=sources, env=environment, stdout=sys.stderr).returncode != 0:
        raise BenchError("go build failed")


def _find_go(prefix: Path) -> str:
    private = str(prefix / "bin" / "go")
    for go in ("go", private):
        if _is_recent(go):
            return go
    if shutil.which("micromamba") is None:
        raise BenchError("neither Go {}.{} or newer nor micromamba is on PATH".format(*OLDEST_GO))
    install = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge", "go-nocgo"]
    subprocess.run([*install, "--override-channels", "--quiet"], stdout=sys.stderr)
    if not _is_recent(private):
        raise BenchError("micromamba could not install go-nocgo")
    return private


def _is_recent(go: str) -> bool:
    if shutil.which(go) is None:
        return False
    banner = subprocess.run([go, "version"], capture_output=True, text=True).stdout
    version = re.search(r"go(\d+)\.(\d+)", banner)
    return version is not None and (int(version[1]), int(version[2])) >= OLDEST_GO
