"""The server as PID 1, and the steps of the shipped Dockerfile and manifest, with no container engine."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import unittest
from http.client import HTTPConnection
from pathlib import Path

import sandbox
from sandbox import EXAMPLES, PROGRAMS, Client, ask, eventually


def children_of(pid):
    """The state of each, by its pid."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = entry.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if int(parent) == pid:
            found[int(entry.parent.name)] = state
    return found


def request(port, path, body=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("POST" if body else "GET", path, body)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Contained(unittest.TestCase):
    def start(self, *command, environment=None):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        with open(self.folder / "log", "a") as log:
            self.container = subprocess.Popen(
                ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", *command],
                cwd=self.folder, stderr=log, env=environment)
        self.addCleanup(self.stop)
        self.await_log("serving with")
        [self.init] = children_of(self.container.pid)

    def stop(self):
        """Killing `unshare` itself would leave the server's ports bound for a moment after the wait."""
        if self.container.poll() is not None:
            return
        for init in children_of(self.container.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(init, signal.SIGKILL)
        self.container.wait(30)

    def log(self):
        return (self.folder / "log").read_text()

    def await_log(self, text, times=1):
        eventually(lambda: self.log().count(text) >= times or self.container.poll() is not None)
        self.assertGreaterEqual(self.log().count(text), times, self.log())


class AsPidOneWithThreads(Contained):
    mode = "threads"

    def setUp(self):
        self.start(PROGRAMS / "probe_server", "--workers=1", "--mode", self.mode, "--timeouts.request=100s")

    def test_it_serves_on_through_upgrades_and_then_drains(self):
        for upgrades in (1, 2, 3):
            os.kill(self.init, signal.SIGUSR2)
            self.await_log("has retired", upgrades)
            self.assertEqual(ask(9000, "hello"), "hello")
        os.kill(self.init, signal.SIGHUP)
        self.await_log("the greeting is now")
        with Client(9000) as client:
            client.send("hold")
            self.await_log("holding")
            os.kill(self.init, signal.SIGTERM)
            self.assertEqual(client.receive(), "held")
        self.assertEqual(self.container.wait(30), 0)

    def test_a_successors_death_is_the_containers(self):
        os.kill(self.init, signal.SIGUSR2)
        self.await_log("pid 1 stays")
        [successor] = children_of(self.init)
        os.kill(successor, signal.SIGKILL)
        self.assertEqual(self.container.wait(30), 128 + signal.SIGKILL)

    def test_it_reaps_orphans(self):
        own = children_of(self.init).keys()
        self.assertEqual(ask(9000, "run (sleep 100 >/dev/null &); echo started"), "started\n")
        [orphan] = children_of(self.init).keys() - own
        os.kill(orphan, signal.SIGTERM)
        eventually(lambda: orphan not in children_of(self.init))


class AsPidOneWithProcesses(AsPidOneWithThreads):
    mode = "processes"


class ShippedFiles(Contained):
    def test_the_image_runs_as_the_manifest_says(self):
        dockerfile = (EXAMPLES / "container/Dockerfile").read_text()
        manifest = (EXAMPLES / "container/greeter.yaml").read_text()
        image = self.enterContext(tempfile.TemporaryDirectory())
        subprocess.run(["bash", EXAMPLES / "container/gather.sh", PROGRAMS / "greeter", image], check=True)
        variables = dict(pair.split("=") for pair in re.search(r"(?m)^ENV (.*)", dockerfile)[1].split())
        variables |= dict(re.findall(r'name: (\w+), value: "(.*)"', manifest))
        ports = {name: int(port) for name, port in re.findall(r"name: (\w+), containerPort: (\d+)", manifest)}
        probes = {kind: (ports[port], path) for kind, path, port in
                  re.findall(r"(\w+)Probe:\s+httpGet: {path: (\S+), port: (\w+)}", manifest)}
        has_quota = self.set_quota(int(re.search(r"limits: {cpu: (\d+)m", manifest)[1]))

        enter = ('mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && mount -t proc proc "$0/proc" && '
                 'mount --rbind /sys "$0/sys" && exec chroot "$0" "$@"')
        self.start("sh", "-c", enter, image, *json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", dockerfile)[1]),
                   environment=variables | {"PATH": os.environ["PATH"]})
        self.assertEqual({kind: request(*probe)[0] for kind, probe in probes.items()},
                         {"startup": 200, "readiness": 200, "liveness": 200})
        if has_quota:
            self.assertIn("serving with 1 worker threads under pid 1", self.log())
        for thread in Path(f"/proc/{self.init}/task").iterdir():
            self.assertEqual(os.sched_getaffinity(int(thread.name)), os.sched_getaffinity(0))

        os.kill(self.init, signal.SIGTERM)
        eventually(lambda: request(*probes["readiness"])[0] == 503)
        eventually(lambda: "NOT_SERVING" in request(ports["grpc"], "/grpc.health.v1.Health/Check", "{}")[1])
        self.assertEqual(request(*probes["liveness"])[0], 200)
        _, greeting = request(ports["grpc"], "/helloworld.Greeter/SayHello", '{"name": "Ada"}')
        self.assertIn("Hello Ada", greeting)
        self.assertEqual(self.container.wait(int(re.search(r"GracePeriodSeconds: (\d+)", manifest)[1])), 0)
        self.assertEqual(json.loads(self.log().splitlines()[-1])["message"], "pid 1 has stopped")

    def set_quota(self, millicores):
        """False where no cgroup with a CPU controller could be made."""
        for group in map(Path, filter(None, os.environ["OWN_CGROUPS"].split(":"))):
            for name, quota, none in (("cpu.cfs_quota_us", millicores * 100, "-1"),
                                      ("cpu.max", f"{millicores * 100} 100000", "max")):
                if (group / name).exists():
                    (group / name).write_text(str(quota))
                    self.addCleanup((group / name).write_text, none)
                    return True
        print("There is no cgroup for a CPU quota, so the number of workers is not checked.")
        return False


if __name__ == "__main__":
    sandbox.main(["cpu", ""])
