"""Finds the packages and the FAISS to depend on; setup.cfg says all else.

`packages = find:` would reach the top-level folders only through the symlinks in packlens/, which neither a source
distribution nor a checkout on Windows has.
"""

import configparser
import sysconfig
from importlib import metadata

from setuptools import find_packages, setup

PARTS = ("indexer", "migrations", "search", "trainer", "webui")
FOLDERS = {"packlens": "packlens"} | {f"packlens.{part}": part for part in PARTS}


def requirements() -> list[str]:
    """FAISS's builds overwrite each other's files, so a GPU build that is already installed stands in for ours."""
    config = configparser.ConfigParser()
    config.read("setup.cfg", encoding="utf-8")
    # By its path, because an isolated build does not see the environment that it installs into.
    installed = (each.name or "" for each in metadata.distributions(path=[sysconfig.get_path("platlib")]))
    on_gpu = next((name for name in installed if name.replace("_", "-").startswith("faiss-gpu")), None)
    listed = config["options"]["install_requires"].strip().splitlines()
    return [on_gpu if on_gpu and line.startswith("faiss-cpu") else line for line in listed]


setup(
    install_requires=requirements(),
    package_dir=FOLDERS,
    packages=sorted(
        {*FOLDERS, *(f"{name}.{inner}" for name, folder in FOLDERS.items() for inner in find_packages(folder))}
    ),
)
