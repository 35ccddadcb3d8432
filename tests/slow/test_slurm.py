"""The manual's recipe for a cluster, on a real Slurm of one node that listens only on loopback."""

import ipaddress
import os
import pwd
import re
import shlex
import shutil
import socket
import subprocess
import time

from proof import SHARDS, Checkout
from support import ROOT, SIDECAR

PATH = f"{os.environ['PATH']}:/usr/sbin"

# With NoInAddrAny and NoCtldInAddrAny, the daemons bind to the address of the machine's name.
CONFIGURATION = """ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=4
PartitionName=test Nodes=node Default=YES State=UP
"""


def free_ports(address):
    with socket.socket() as first, socket.socket() as second:
        for listener in first, second:
            listener.bind((address, 0))
        return [listener.getsockname()[1] for listener in (first, second)]


def recipe():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/qualify.md").read_text(), re.S)
    [block] = [block for block in blocks if "sbatch" in block]
    return block


class Slurm(Checkout):
    def setUp(self):
        for program in "munged", "slurmctld", "slurmd", "sbatch", "ss":
            if not shutil.which(program, path=PATH):
                self.skipTest(f"{program} is not installed")
        try:
            self.address = socket.gethostbyname(socket.gethostname())
        except OSError:
            self.skipTest("Slurm binds to this machine's name, which has no address")
        if not ipaddress.ip_address(self.address).is_loopback:
            self.skipTest("Slurm binds to this machine's name, which is not a loopback address")
        super().setUp()
        self.folder = self.scratch / "slurm"
        self.env = {name: value for name, value in self.env.items()
                    if not name.startswith(("SLURM", "SBATCH_", "SINFO_", "SCANCEL_"))}
        self.env.update(PATH=f"{SIDECAR.parent}:{PATH}", SLURM_CONF=f"{self.folder}/slurm.conf")
        self.start_cluster()

    def start(self, *command):
        with (self.folder / f"{command[0]}.log").open("w") as log:
            daemon = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log,
                                      stderr=log, stdin=subprocess.DEVNULL)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        self.daemons.append(daemon)

    def logs(self):
        paths = [*self.folder.glob("*.log"), *self.dir.glob("slurm-*.out")]
        return "".join(f"\n{path.name}:\n{path.read_text()[-2000:]}" for path in paths)

    def wait_until(self, ready):
        deadline = time.monotonic() + 60
        while not ready():
            if time.monotonic() > deadline or any(d.poll() is not None for d in self.daemons):
                self.fail(f"Slurm did not start{self.logs()}")
            time.sleep(0.2)

    def start_cluster(self):
        folder, self.daemons = self.folder, []
        for name in "state", "spool":
            (folder / name).mkdir(parents=True)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(CONFIGURATION.format(
            host=socket.gethostname().partition(".")[0], address=self.address, folder=folder,
            ports=free_ports(self.address), user=pwd.getpwuid(os.getuid()).pw_name))
        # Without --force, munged insists on a socket that every user can reach.
        self.start("munged", "--foreground", "--force", *(
            f"--{option}={folder}/munge.{option}"
            for option in ("socket", "pid-file", "seed-file")), f"--key-file={folder}/munge.key")
        self.wait_until((folder / "munge.socket").exists)
        self.start("slurmctld", "-D")
        self.start("slurmd", "-D", "-N", "node")
        self.wait_until(lambda: self.execute("sinfo", "-h", "-o", "%T").stdout == "idle\n")
        self.addCleanup(self.execute, "scancel", "--partition=test")
        self.assertEqual(self.listening_addresses(), [self.address] * 2)

    def listening_addresses(self):
        return [line.split()[3].rpartition(":")[0] for line in self.must("ss", "-Hltnp").split("\n")
                if any(f"pid={daemon.pid}," in line for daemon in self.daemons)]

    def follow_recipe(self, exit_code, **env):
        script = recipe().replace("KEY", shlex.quote(str(self.key)))
        done = self.execute("sh", "-c", script, env=env)
        self.assertEqual(done.returncode, exit_code, done.stdout + done.stderr + self.logs())

    def gate(self, **options):
        self.sidecar("pack", "--release", "--policy", self.policy(), **options)

    def test_eight_jobs_give_one_receipt(self):
        more = [f"more{number}" for number in range(8)]
        note_job = 'echo "$0" "$SLURM_ARRAY_TASK_ID" 0 "$SIDECAR_SEED" >>"$CALLS"'
        self.write_suite(tests=[{"name": name, "run": ["sh", "-c", note_job, name]}
                                for name in more])
        self.commit()
        self.follow_recipe(0)
        self.assertEqual(self.results("outcome"), dict.fromkeys(SHARDS[:3] + more, "passed"))
        calls = [call for call in self.take_calls() if call[2] == "0"]
        self.assertEqual(sorted(call[0] for call in calls), sorted(SHARDS[1:3] + more))
        self.assertEqual({call[1] for call in calls if call[0] in more}, set("12345678"))
        self.stock_verify(self.receipt_path(), "sidecar-receipt")
        self.gate()

    def test_a_failure_in_one_job_of_more_jobs_than_shards(self):
        self.follow_recipe(1, NAMED="wrong")
        self.assertEqual(self.results("outcome"),
                         {**dict.fromkeys(SHARDS, "passed"), "shaky": "failed"})
        self.gate(status="unqualified", saying="the test shaky failed")
