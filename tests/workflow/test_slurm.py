"""The example on a real one-node Slurm cluster, which listens on loopback only."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest
from running import result, run

pytestmark = pytest.mark.slurm

LOCAL_RULES = ("read_corpus", "list_tags", "fetch_audio_assets", "fetch_context_assets", "publish_model")
# The executor plugin clears SLURM_CONF, so the file has to lie where Slurm looks by itself.
CONFIGURATION = Path("/etc/slurm/slurm.conf")
TEMPLATE = """\
ClusterName=earmark
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={state}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MinJobAge=43200
StateSaveLocation={state}/controller
SlurmdSpoolDir={state}/node
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"{what} did not come up"
        time.sleep(0.5)


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.fixture
def cluster():
    pytest.importorskip("snakemake_executor_plugin_slurm", reason="needs the `slurm` extra")
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd"))):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    if CONFIGURATION.exists() and "ClusterName=earmark\n" not in CONFIGURATION.read_text():
        pytest.skip(f"this machine has its own {CONFIGURATION}")
    daemons = []
    with tempfile.TemporaryDirectory() as state:
        try:
            Path(state).chmod(0o755)
            Path(state, "key").touch(0o600)
            Path(state, "key").write_bytes(os.urandom(128))
            files = {"key-file": "key", "socket": "munge.socket", "pid-file": "munge.pid", "seed-file": "seed"}
            options = [f"--{option}={state}/{name}" for option, name in files.items()]
            daemons.append(subprocess.Popen(["munged", "--foreground", "--force", *options]))
            wait_until(Path(state, "munge.socket").exists, "munged")
            CONFIGURATION.write_text(TEMPLATE.format(host=socket.gethostname().split(".")[0], state=state))
            daemons += [subprocess.Popen([daemon, "-D"]) for daemon in ("slurmctld", "slurmd")]
            wait_until(lambda: "idle" in output("sinfo", "--noheader"), "the node")
            yield
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
            CONFIGURATION.unlink(missing_ok=True)


def test_the_example_scores_the_same_on_slurm_as_locally(cluster, tmp_path):
    local, remote = tmp_path / "local", tmp_path / "remote"
    local.mkdir()
    remote.mkdir()
    often = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
    done = run(remote, "--profile", "slurm", *often, timeout=900)
    states = output("squeue", "--noheader", "--states=all", "--format=%T").split()
    assert states == ["COMPLETED"] * sum(count for rule, count in done.jobs.items() if rule not in LOCAL_RULES)
    assert done.jobs["train_fold"] == 10
    run(local)
    pd.testing.assert_frame_equal(result(remote, "scores.parquet"), result(local, "scores.parquet"), check_exact=True)
