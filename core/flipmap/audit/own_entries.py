"""A user's own tests and dismissed findings. They belong to the data's name or path, whatever its rows."""

from dataclasses import dataclass, replace

from flipmap.audit.stored import stored_audit
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.policies import Policies
from flipmap.catalog.sources import Data
from flipmap.changes.custom import CustomTest
from flipmap.data.dataset import Dataset
from flipmap.errors import UsageError
from flipmap.records import finding_id
from flipmap.store import entries
from flipmap.store.database import Store


@dataclass(eq=False)
class OwnEntries:
    _store: Store
    _catalog: Catalog
    _evaluations: Evaluations
    _policies: Policies

    def add_test(self, data: Data, test: CustomTest) -> None:
        """Add a test of your own to every later audit of the data, in the place of any with its name."""
        self._policies.set_policy(data, replace(self._policies.policy(data), tests=(test,), accepted={}))

    def tests(self, data: Data) -> list[CustomTest]:
        """Your own tests of the data. An audit runs them as the check `custom`."""
        return list(self._policies.policy(data).tests)

    def remove_test(self, data: Data, name: str) -> None:
        """Audits of the data leave this test out. A dismissal of its finding goes with it."""
        dataset = self._catalog.dataset(data)
        if name not in (names := entries.read(self._store, dataset.owner, "test")):
            raise UsageError(f'The data has no test "{name}". It has: {", ".join(names) or "none"}.')
        entries.write(self._store, dataset.owner, "test", {name: None})
        entries.write(self._store, dataset.owner, "dismissal", {finding_id("custom", name): None})

    def dismiss_finding(self, data: Data, finding: str, reason: str | None) -> None:
        """Leave the finding with this id out of every audit of the data. A reason of None brings it back."""
        dataset = self._catalog.dataset(data)
        if reason is not None and not reason.strip():
            raise UsageError("Say why the finding does not matter, for whoever reads the audit later.")
        if reason is not None and finding not in {*self.dismissals(dataset), *self._finding_ids(dataset)}:
            raise UsageError(
                f'No audit of this data has a finding "{finding}". Give its id, as in the table.'
            )
        entries.write(self._store, dataset.owner, "dismissal", {finding: reason and reason.strip()})

    def dismissals(self, dataset: Dataset) -> dict[str, str]:
        """The reason for each dismissed finding's id."""
        return entries.read(self._store, dataset.owner, "dismissal")

    def marks(self, dataset: Dataset) -> dict[tuple[str, str], str]:
        """The marks on shortcuts, by field and pattern."""
        stored = entries.read(self._store, dataset.owner, "mark")
        return {
            (field, pattern): mark for key, mark in stored.items() for field, pattern in [key.split(" ", 1)]
        }

    def _finding_ids(self, dataset: Dataset) -> set[str]:
        """Those in the audits' tables, and those of the members of a merged finding."""
        audits = (
            stored_audit(self._evaluations, line["id"])
            for line in self._evaluations.evaluations("audit").to_dict("records")
            if line["data"] == dataset.name or line["settings"]["version"] == dataset.version
        )
        return {
            each.id
            for audit in audits
            for finding in (*audit.findings, *audit.fixed)
            for each in (finding, *finding.members)
        }
