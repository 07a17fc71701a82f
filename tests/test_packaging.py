import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from packlens.errors import PacklensError, import_extra

ROOT = Path(__file__).parent.parent
PARTS = ("indexer", "migrations", "search", "trainer", "webui")
ELSEWHERE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("build") / "source"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "packlens-demo", "catalog")
    return shutil.copytree(ROOT, copy, symlinks=True, ignore=litter)


@pytest.fixture(scope="module")
def wheel(source):
    """Built from the sdist, so it shows that both are whole."""
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True, capture_output=True)
    return next(source.glob("dist/*.whl"))


def installed(requirement, folder, *present):
    """Installs into a new environment that borrows this one's libraries, and returns where its packages are."""
    venv.create(folder)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in present:
        (packages / f"{name}-1.dist-info").mkdir()
        (packages / f"{name}-1.dist-info/METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    pip = [folder / "bin/python", "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run(
        [*pip, "--ignore-installed", requirement], cwd=folder, env=ELSEWHERE, check=True, capture_output=True
    )
    return packages


def test_the_wheel_holds_every_module_template_and_migration(wheel):
    expected = set()
    for part in ("packlens", *PARTS):
        for folder, _, names in os.walk(ROOT / part):
            inside = Path(folder).relative_to(ROOT)
            if "__pycache__" not in inside.parts:
                expected |= {Path("packlens" * (part != "packlens"), inside, name).as_posix() for name in names}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_indexes_and_searches_beside_a_users_own_modules(wheel, shop, tmp_path):
    packages = installed(wheel, tmp_path / "venv")
    for part in PARTS:
        (tmp_path / f"{part}.py").write_text("raise SystemExit('a bare name was imported')")
    script = (
        "import sys, packlens, packlens.search;"
        "catalog = packlens.Catalog.open('catalog');"
        "catalog.add(packlens.Product('first'), [sys.argv[1]]);"
        "print(packlens.search.__file__, catalog.search(sys.argv[2]).results[0].id)"
    )
    command = [tmp_path / "venv/bin/python", "-c", script, *shop.photos[:2]]
    said = subprocess.check_output(command, cwd=tmp_path, env=ELSEWHERE)
    assert said.decode() == f"{packages / 'packlens/search/__init__.py'} first\n"
    assert "Requires-Dist: faiss-cpu" in next(packages.glob("packlens-*/METADATA")).read_text()


def test_a_git_url_installs_the_same_files_and_keeps_a_users_faiss(source, wheel, trained_folder, shop, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (
        ["init"],
        ["add", "packlens", *PARTS, "setup.*", "pyproject.toml", "README.md"],
        ["commit", "-m", "."],
    ):
        subprocess.run([*git, *step], check=True, capture_output=True)
    packages = installed(f"git+{source.as_uri()}", tmp_path / "venv", "faiss_gpu")
    files = {
        file.relative_to(packages).as_posix() for file in packages.glob("packlens/**/*.*") if file.suffix != ".pyc"
    }
    assert files == {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    needs = next(packages.glob("packlens-*/METADATA")).read_text()
    assert re.findall(r"Requires-Dist: (faiss\S*)", needs) == ["faiss_gpu"]
    command = [tmp_path / "venv/bin/packlens", "search", shop.photos[0], "--json", "--catalog", trained_folder]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, env=ELSEWHERE))["verdict"] == "match"


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(PacklensError, match=r"pip install '\.\[ray\]'"):
        import_extra("a_module_that_is_not_installed", "ray")
