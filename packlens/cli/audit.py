"""`audit`."""

import itertools
from typing import TYPE_CHECKING

from packlens.audit.findings import KINDS, Audit
from packlens.cli import common

if TYPE_CHECKING:
    from packlens.catalog import Catalog

_IDS_SHOWN = 12


def summary(found: Audit) -> list[str]:
    lines = []
    for kind, run in itertools.groupby(found.findings, lambda finding: finding.kind):
        findings = list(run)
        lines += [f"{KINDS[kind]}: {len(findings):,}", findings[0].advice]
        for finding in findings:
            more = ", …" * (len(finding.products) > _IDS_SHOWN)
            lines.append(f"  {', '.join(finding.products[:_IDS_SHOWN])}{more}: {finding.detail}")
        lines.append("")
    return [*lines, f"{len(found.findings):,} findings in {found.products:,} products and {found.photos:,} photos."]


@common.command("audit")
def audit(catalog: "Catalog", as_json: bool) -> None:
    """Find photos, titles, categories and barcodes that will mislead a search."""
    with common.progress_bar() as progress:
        found = catalog.audit(progress=progress)
    common.present(as_json, found, *summary(found))
