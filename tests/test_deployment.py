"""The files that put packlens on a machine: `run` and the systemd units."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from packlens import Catalog

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="is about Linux")


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def units(tmp_path):
    """As shipped, but for the place of the program."""
    program(tmp_path / "packlens", f'exec {sys.executable} -m packlens "$@"')
    for unit in [*ROOT.glob("deploy/*.service"), *ROOT.glob("deploy/*.timer")]:
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/packlens/bin", str(tmp_path)))
    return sorted(tmp_path.glob("packlens*.*"))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_has_nothing_to_say_of_the_units(units):
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), done.returncode, done.stdout + done.stderr) == (5, 0, "")


@pytest.mark.usefixtures("units")
def test_the_backup_unit_keeps_the_newest_backups(untrained_folder, tmp_path):
    backups = tmp_path / "the backups"
    for name in ("packlens-2020-01-01-000000", "packlens-2020-01-02-000000", "other", ".killed-packlens"):
        (backups / name).mkdir(parents=True)
    settings = {"BACKUPS": str(backups), "KEEP": "2", "PACKLENS_CATALOG": str(untrained_folder)}
    for line in re.findall("^ExecStart=(.*)", (tmp_path / "packlens-backup.service").read_text(), re.MULTILINE):
        subprocess.run(line.replace("$$", "$").replace("%%", "%"), shell=True, env=os.environ | settings, check=True)
    other, kept, new = sorted(backups.iterdir())
    assert (other.name, kept.name) == ("other", "packlens-2020-01-02-000000")
    with Catalog.open(new) as copy:
        assert copy.status().products == 11


@pytest.mark.parametrize(
    ("nvidia", "index_works", "installs"), [(False, True, 2), (False, False, 2), (True, True, 1)], ids=str
)
def test_run_asks_for_the_cpu_build_of_torch_only_without_an_nvidia_card(tmp_path, nvidia, index_works, installs):
    for name in ("run", "setup.cfg"):
        shutil.copy(ROOT / name, tmp_path)
    refusal = "" if index_works else 'case "$*" in *--index-url*) exit 1;; esac'
    program(tmp_path / ".venv/bin/pip", f'echo "$*" >> {tmp_path}/asked\n{refusal}')
    program(tmp_path / ".venv/bin/packlens", "echo ran")
    (tmp_path / "bin").mkdir()
    for tool in ("bash", "cmp", "cp", "dirname", "grep", "uname"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    if nvidia:
        program(tmp_path / "bin/nvidia-smi", "")
    environment = {"PATH": str(tmp_path / "bin"), "PACKLENS_TORCH_INDEX": "file:///cpu"}
    done = subprocess.run([tmp_path / "run", "status"], env=environment, capture_output=True, text=True)
    asked = (tmp_path / "asked").read_text().splitlines()
    assert (done.stdout, len(asked), "3 GB" in done.stderr) == ("ran\n", installs, not index_works)
    assert bool(re.search(r"--index-url file:///cpu torch>=\S+ torchvision>=", asked[0])) != nvidia
    assert "--editable" in asked[-1]
