"""An audit, from top to bottom."""

from packlens.audit import twins
from packlens.audit.categories import wrong_categories
from packlens.audit.findings import KINDS, Audit
from packlens.audit.inventory import take_inventory
from packlens.audit.pictures import picture_findings
from packlens.audit.titles import wrong_titles
from packlens.records import Progress
from packlens.search.evaluation.copies import Originals
from packlens.search.snapshot import Snapshot


def audit(snapshot: Snapshot, progress: Progress) -> Audit:
    """A photo that is of no use is reported as that, and is no evidence of anything else."""
    inventory = take_inventory(snapshot, progress)
    useless = dict(picture_findings(inventory))
    pictures = [picture for picture in inventory.pictures if picture not in useless]
    for picture in pictures:
        picture.near = [pair for pair in picture.near if pair[0] not in useless]
    items = [item for item in inventory.items if any(picture not in useless for picture in item.pictures)]
    shared = list(twins.shared_photos(pictures, Originals(snapshot)))
    findings = [
        *useless.values(),
        *twins.duplicate_barcodes(inventory),
        *shared,
        *twins.look_alikes(pictures, shared),
        *wrong_titles(items),
        *wrong_categories(items),
    ]
    findings.sort(key=lambda finding: list(KINDS).index(finding.kind))
    return Audit(len(inventory.items), len(inventory.pictures), tuple(findings))
