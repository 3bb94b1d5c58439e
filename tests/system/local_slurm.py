"""A real one-node SLURM on the loopback interface, with four fake GPUs, for testing the job scripts."""
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

SEARCHED = f"{os.environ['PATH']}:/usr/sbin"
DAEMONS = {name: shutil.which(name, path=SEARCHED) for name in ("munged", "slurmctld", "slurmd")}

CONFIGURATION = """
ClusterName=local
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:4
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def why_impossible():
    if not all(DAEMONS.values()):
        return "needs slurmctld, slurmd and munged"
    if os.geteuid() != 0:
        return "only root can start slurmd"
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        return "the daemons would listen at the host's address, which is not loopback"
    return None


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


class LocalSlurm:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gcmap-slurm-"))
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        self.daemons = []

    def start(self):
        folder = self.folder
        folder.chmod(0o755)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        for gpu in range(4):
            (folder / f"gpu{gpu}").touch()
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-3] Flags=opencl_env\n")
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, host=host, ports=free_ports()))

        self.start_daemon("munged", "--foreground", f"--socket={folder}/munge.sock", f"--key-file={folder}/munge.key",
                          f"--pid-file={folder}/munged.pid", f"--seed-file={folder}/munged.seed")
        self.wait_until((folder / "munge.sock").exists)
        self.start_daemon("slurmctld", "-D", "-c")
        self.start_daemon("slurmd", "-D")
        self.wait_until(lambda: self("sinfo", "-ho", "%t") == "idle")

    def stop(self):
        try:
            if len(self.daemons) == len(DAEMONS):
                self.clear_queue()
        finally:
            for daemon in reversed(self.daemons):
                daemon.terminate()
                daemon.wait()
            shutil.rmtree(self.folder)

    def clear_queue(self):
        for job in self("squeue", "-ho", "%F").split():
            self("scancel", "--quiet", job)
        self.wait_until(lambda: not self("squeue", "-h"))

    def start_daemon(self, name, *arguments):
        with (self.folder / f"{name}.log").open("w") as log:
            self.daemons.append(subprocess.Popen([DAEMONS[name], *arguments], env=os.environ | self.env,
                                                 cwd=self.folder, stdout=log, stderr=log))

    def __call__(self, *command, env=os.environ, cwd=None):
        """The output of one of SLURM's commands."""
        done = subprocess.run(list(map(str, command)), env=env | self.env, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def wait_until(self, holds, explain=str, timeout=90):
        deadline = time.monotonic() + timeout
        while not holds():
            if time.monotonic() > deadline:
                logs = "".join(log.read_text()[-2000:] for log in self.folder.glob("*.log"))
                raise TimeoutError(f"{logs}\n{explain()}")
            time.sleep(0.1)
