import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from packlens.errors import PacklensError, import_extra

ROOT = Path(__file__).parent.parent
PARTS = ("indexer", "migrations", "search", "trainer", "webui")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so it shows that both are whole."""
    copy = tmp_path_factory.mktemp("build") / "source"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "packlens-demo", "catalog")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=litter)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=copy, check=True, capture_output=True)
    return next(copy.glob("dist/*.whl"))


def test_the_wheel_holds_every_module_template_and_migration(wheel):
    expected = set()
    for part in ("packlens", *PARTS):
        for folder, _, names in os.walk(ROOT / part):
            inside = Path(folder).relative_to(ROOT)
            if "__pycache__" not in inside.parts:
                expected |= {Path("packlens" * (part != "packlens"), inside, name).as_posix() for name in names}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_indexes_and_searches_beside_a_users_own_modules(wheel, shop, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    for part in PARTS:
        (tmp_path / f"{part}.py").write_text("raise SystemExit('a bare name was imported')")
    script = (
        "import sys, packlens, packlens.search;"
        "catalog = packlens.Catalog.open('catalog');"
        "catalog.add(packlens.Product('first'), [sys.argv[1]]);"
        "print(packlens.search.__file__, catalog.search(sys.argv[2]).results[0].id)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    said = subprocess.check_output([sys.executable, "-c", script, *shop.photos[:2]], cwd=tmp_path, env=environment)
    assert said.decode() == f"{tmp_path / 'site/packlens/search/__init__.py'} first\n"


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(PacklensError, match=r"pip install '\.\[ray\]'"):
        import_extra("a_module_that_is_not_installed", "ray")
