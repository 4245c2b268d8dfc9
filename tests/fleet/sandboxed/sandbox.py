"""Runs a test file again in namespaces and cgroups of its own, which go when it ends."""

import os
import socket
import struct
import subprocess
import sys
import time
import unittest
from pathlib import Path

PROGRAMS = Path(os.environ["PROGRAMS"])
EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SKIPPED = 77


def own_cgroup(controller):
    """This process's folder in that hierarchy of version 1, or with no controller in version 2's."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            mount = Path("/sys/fs/cgroup", controller.removeprefix("name="))
            if not controller and (mount / "unified").is_dir():
                mount /= "unified"
            return mount / path.lstrip("/")
    return None


def remove_cgroup(group):
    for folder, _, _ in os.walk(group, topdown=False):
        eventually(lambda: not Path(folder, "cgroup.procs").read_text())
        os.rmdir(folder)


def main(controllers):
    """The tests run as root of a user namespace, with only loopback, in a new cgroup of each hierarchy."""
    if os.getpid() == 1:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        unittest.main(verbosity=2)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    enter = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc", "--net"]
    if subprocess.run([*enter, "true"]).returncode != 0:
        sys.exit(SKIPPED)
    groups = []
    try:
        for outer in filter(None, map(own_cgroup, controllers)):
            if os.access(outer, os.W_OK):
                groups.append(outer / f"mt-test-{os.getpid()}")
                groups[-1].mkdir()

        def join():
            for group in groups:
                (group / "cgroup.procs").write_text("0")

        os.environ["OWN_CGROUPS"] = ":".join(map(str, groups))
        again = [*enter, sys.executable, "-B", *sys.argv]
        code = subprocess.run(again, preexec_fn=join, timeout=100).returncode
    finally:
        for group in groups:
            remove_cgroup(group)
    sys.exit(code)


def eventually(holds):
    give_up = time.monotonic() + 30
    while not (outcome := holds()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.01)
    return outcome


class Client:
    """Sends commands to probe_server."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, text):
        self.socket.sendall(struct.pack(">I", len(text)) + text.encode())

    def receive(self):
        with self.socket.makefile("rb") as reader:
            return reader.read(struct.unpack(">I", reader.read(4))[0]).decode()


def ask(port, text):
    with Client(port) as client:
        client.send(text)
        return client.receive()
