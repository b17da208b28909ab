"""A gate's result as JUnit XML, which CI services display."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from flipmap.audit.gate import Gate

Status = Literal["failure", "error", "skipped", "system-out"]
PASSED: Status = "system-out"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class JUnitCase:
    group: str
    name: str
    status: Status
    message: str = ""
    details: str = ""


def status_of(gate: Gate) -> Status:
    """JUnit has no word for "cannot tell". An error is the one that no service shows as a pass."""
    return "failure" if gate.faults else "error" if gate.doubts else PASSED


def write_junit(path: Path, title: str, cases: Sequence[JUnitCase]) -> None:
    from flipmap.store.files import write_whole

    root, counts = ElementTree.Element("testsuites"), Counter(case.status for case in cases)
    totals = {
        "tests": len(cases),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    suite = ElementTree.SubElement(root, "testsuite", {k: str(n) for k, n in totals.items()}, name=title)
    for case in cases:
        test = ElementTree.SubElement(suite, "testcase", classname=f"flipmap.{case.group}", name=case.name)
        attributes = {} if case.status == PASSED else {"message": case.message}
        ElementTree.SubElement(test, case.status, attributes).text = case.details or case.message
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    write_whole(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode())
