"""Finds a Go toolchain and builds the Go contenders."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from model import BenchError

OLDEST_GO = (1, 24)
HERE = Path(__file__).parent
DEBIAN_GO_PATH = Path("/usr/share/gocode")
PROTOC_PLUGINS = ("protobuf/cmd/protoc-gen-go", "grpc/cmd/protoc-gen-go-grpc")
PLUGIN_OPTIONS = "paths=source_relative,Mbench.proto=./;main"


def build_go(build: Path) -> None:
    """Builds bin/bench_go in the build folder, or raises BenchError."""
    _go_build(build, HERE / "go", ".", build / "bin" / "bench_go")


def build_go_grpc(build: Path) -> None:
    """The same for bin/bench_go_grpc. Debian's grpc-go is no module, so this one is built in a GOPATH."""
    if not (DEBIAN_GO_PATH / "src/google.golang.org/grpc").is_dir():
        raise BenchError(f"grpc-go is not in {DEBIAN_GO_PATH}")
    own = build / "go-path"
    sources = own / "src/bench_go_grpc"
    shutil.rmtree(sources, ignore_errors=True)
    shutil.copytree(HERE / "go_grpc", sources)
    shutil.copy(HERE / "go/measure.go", sources)
    mode = {"GO111MODULE": "off", "GOPATH": f"{own}:{DEBIAN_GO_PATH}"}
    protoc = ["protoc", f"-I{HERE / 'rpc'}", "bench.proto"]
    for package in PROTOC_PLUGINS:
        plugin = own / "bin" / Path(package).name
        _go_build(build, sources, f"google.golang.org/{package}", plugin, **mode)
        output = plugin.name.removeprefix("protoc-gen-")
        protoc += [f"--plugin={plugin}", f"--{output}_out={PLUGIN_OPTIONS}:{sources}"]
    if shutil.which("protoc") is None or subprocess.run(protoc, stdout=sys.stderr).returncode != 0:
        raise BenchError("protoc is missing, or failed")
    _go_build(build, sources, ".", build / "bin" / "bench_go_grpc", "-gcflags=-lang=go1.24", **mode)


def _go_build(build: Path, folder: Path, package: str, program: Path, *flags: str, **settings: str) -> None:
    command = [_find_go(build / "go"), "build", "-buildvcs=false", *flags, "-o", str(program), package]
    environment = {**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(build / "go-cache"), **settings}
    if subprocess.run(command, cwd=folder, env=environment, stdout=sys.stderr).returncode != 0:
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
