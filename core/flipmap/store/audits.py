"""What a user has said about the audits of a dataset version: dismissed findings, and tests of their own."""

import json
from collections.abc import Mapping
from typing import Any

from flipmap.store.database import Store


def dismissals(store: Store, version: str) -> dict[str, str]:
    """The reason for each finding's id."""
    return dict(store.rows("SELECT finding, reason FROM dismissed_findings WHERE dataset = ?", [version]))


def dismiss(store: Store, version: str, finding: str, reason: str | None) -> None:
    if reason is None:
        store.execute("DELETE FROM dismissed_findings WHERE dataset = ? AND finding = ?", [version, finding])
    else:
        store.execute(
            "INSERT OR REPLACE INTO dismissed_findings VALUES (?, ?, ?)", [version, finding, reason]
        )


def tests(store: Store, version: str) -> list[dict[str, Any]]:
    found = store.rows("SELECT test FROM custom_tests WHERE dataset = ? ORDER BY name", [version])
    return [json.loads(test) for (test,) in found]


def set_test(store: Store, version: str, name: str, test: Mapping[str, Any] | None) -> None:
    if test is None:
        store.execute("DELETE FROM custom_tests WHERE dataset = ? AND name = ?", [version, name])
    else:
        store.execute(
            "INSERT OR REPLACE INTO custom_tests VALUES (?, ?, ?)", [version, name, json.dumps(test)]
        )
