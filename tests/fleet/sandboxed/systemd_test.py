"""The shipped units under a real `systemd --user`, with probe_server in the example's place."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import sandbox
from sandbox import EXAMPLES, PROGRAMS, Client, ask, eventually

PORT = 8080


def systemctl(*arguments):
    return subprocess.run(["systemctl", "--user", *arguments], check=True, capture_output=True, text=True,
                          timeout=60).stdout.strip()


def property_of_service(name):
    return systemctl("show", "--value", "--property", name, "aggregator")


def setUpModule():
    global home
    home = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)
    for folder in ("/run/systemd/system", "/run/user/0", home / "units"):
        os.makedirs(folder, mode=0o700)
    for unit in (EXAMPLES / "systemd").iterdir():
        # A user's manager cannot make users or raise limits.
        text = re.sub(r"(?m)^(DynamicUser|Limit).*", "", unit.read_text())
        text = text.replace("/usr/local/bin/aggregator", str(PROGRAMS / "probe_server"))
        text = text.replace("/etc/aggregator.toml", str(home / "server.toml"))
        (home / "units" / unit.name).write_text(text.replace("[Unit]", "[Unit]\nDefaultDependencies=no"))
    (home / "units/default.target").write_text("[Unit]\n")
    (home / "units/aggregator.service.d").mkdir()
    os.environ.update(HOME=str(home), XDG_RUNTIME_DIR="/run/user/0", SYSTEMD_UNIT_PATH=str(home / "units"))
    os.environ.pop("DBUS_SESSION_BUS_ADDRESS", None)
    manager = subprocess.Popen([MANAGER, "--user", "--log-target=console"])
    unittest.addModuleCleanup(manager.wait)
    unittest.addModuleCleanup(manager.kill)
    eventually(lambda: os.path.exists("/run/user/0/systemd/private") or manager.poll() is not None)
    if manager.poll() is not None:
        raise unittest.SkipTest("systemd --user cannot run here")


class ShippedUnits(unittest.TestCase):
    mode = "threads"

    def start(self, config="", settings=""):
        self.config = f'workers = 1\nmode = "{self.mode}"\nlog.file = "{home}/log"\n{config}\n'
        (home / "server.toml").write_text(self.config)
        (home / "log").write_text("")
        (home / "units/aggregator.service.d/test.conf").write_text(f"[Service]\nRestart=no\n{settings}\n")
        systemctl("daemon-reload")
        systemctl("start", "aggregator")
        self.addCleanup(systemctl, "reset-failed")
        self.addCleanup(systemctl, "stop", "aggregator.service", "aggregator.socket")

    def await_log(self, text, times=1):
        eventually(lambda: (home / "log").read_text().count(text) >= times)

    def upgrade(self):
        before = property_of_service("MainPID")
        os.kill(int(before), signal.SIGUSR2)
        eventually(lambda: property_of_service("MainPID") != before)

    def test_a_reload_takes_the_new_config(self):
        self.start()
        (home / "server.toml").write_text(self.config + 'app.greeting = "new"\n')
        systemctl("reload", "aggregator")
        eventually(lambda: ask(PORT, "greeting") == "new")

    def test_a_stop_after_an_upgrade_drains_both_binaries(self):
        self.start()
        with Client(PORT) as early:
            early.send("sleep 1500")
            self.await_log("sleeping")
            self.upgrade()
            with Client(PORT) as late:
                late.send("hold")
                self.await_log("holding")
                systemctl("stop", "aggregator")
                self.assertEqual((early.receive(), late.receive()), ("sleep 1500", "held"))
        self.assertEqual(property_of_service("Result"), "success")

    def test_the_watchdog_is_fed_across_an_upgrade(self):
        self.start(settings="WatchdogSec=2")
        self.upgrade()
        time.sleep(3)
        self.assertEqual(property_of_service("ActiveState"), "active")
        self.assertEqual(ask(PORT, "hello"), "hello")


class WithProcesses(ShippedUnits):
    mode = "processes"


MANAGER = shutil.which("systemd", path="/usr/lib/systemd:/lib/systemd")

if __name__ == "__main__":
    if not MANAGER or (os.getpid() != 1 and not os.access(sandbox.own_cgroup("") or "", os.W_OK)):
        sys.exit(sandbox.SKIPPED)
    sandbox.main(["name=systemd", ""])
