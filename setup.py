"""Finds the packages; setup.cfg says all else.

`packages = find:` would reach the top-level folders only through the symlinks in packlens/, which neither a source
distribution nor a checkout on Windows has.
"""

from setuptools import find_packages, setup

PARTS = ("indexer", "migrations", "search", "trainer", "webui")
FOLDERS = {"packlens": "packlens"} | {f"packlens.{part}": part for part in PARTS}

setup(
    package_dir=FOLDERS,
    packages=sorted(
        {*FOLDERS, *(f"{name}.{inner}" for name, folder in FOLDERS.items() for inner in find_packages(folder))}
    ),
)
