"""What other machines do differently: their streams, their OpenMP, their downloads."""

import json
import os
import shlex
import subprocess
import sys

import huggingface_hub.constants
import pytest

from packlens.encoder.towers import hub
from packlens.errors import ModelError

SIGLIP = "google/siglip2-base-patch16-224"


def in_shell(line, **environment):
    command = f"{shlex.quote(sys.executable)} -m packlens {line}"
    return subprocess.run(command, shell=True, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("line", ["--help >/dev/full", "status --json >/dev/full", "status 1</dev/null"])
def test_an_output_that_cannot_be_written_is_one_line(untrained_folder, line):
    done = in_shell(line, PACKLENS_CATALOG=str(untrained_folder))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("Error: The output could not be written")


def test_a_command_does_its_work_with_every_stream_closed(untrained_folder, tmp_path):
    done = in_shell(f"backup {tmp_path}/copy <&- >&- 2>&-", PACKLENS_CATALOG=str(untrained_folder))
    assert done.returncode == 0
    assert json.loads(in_shell(f"status --json --catalog {tmp_path}/copy").stdout)["products"] == 11


def test_letters_that_the_code_page_lacks_are_escaped(untrained_folder, tmp_path):
    done = in_shell(f"export {tmp_path}/牛奶.csv", PACKLENS_CATALOG=str(untrained_folder), PYTHONIOENCODING="cp1252")
    assert (done.returncode, "\\u725b" in done.stdout) == (0, True)


@pytest.mark.parametrize(("platform", "said"), [("darwin", "TRUE 1"), ("win32", "TRUE None"), ("linux", "None None")])
def test_two_openmp_runtimes_are_allowed_for_where_the_wheels_bring_two(platform, said):
    names = ("KMP_DUPLICATE_LIB_OK", "OMP_NUM_THREADS")
    code = f"import os, sys, packlens; sys.platform = {platform!r}; import packlens.encoder;"
    code += f"print(*map(os.getenv, {names}))"
    environment = {name: value for name, value in os.environ.items() if name not in names}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == said


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A hub cache with SigLIP's weights at the pinned revision, but not its tokenizer."""
    folder = tmp_path / "models--google--siglip2-base-patch16-224/snapshots" / hub._REVISIONS[SIGLIP]
    folder.mkdir(parents=True)
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (folder / name).write_text('{"model_type": "siglip"}')
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.delenv("PACKLENS_MODELS", raising=False)
    return folder


def test_half_a_download_is_not_taken_for_the_model(interrupted):
    with pytest.raises(ModelError, match="could not be downloaded"):
        hub.model_folder(SIGLIP)
    (interrupted / "tokenizer.json").touch()
    assert hub.model_folder(SIGLIP) == interrupted


def test_a_new_upload_does_not_replace_the_pinned_revision(interrupted):
    (interrupted / "tokenizer.json").touch()
    newer = interrupted.with_name("f" * 40)
    newer.symlink_to(interrupted)
    (interrupted.parents[1] / "refs").mkdir()
    (interrupted.parents[1] / "refs/main").write_text(newer.name)
    assert (hub.model_folder(SIGLIP), hub.model_folder(f"{SIGLIP}@main")) == (interrupted, newer)
