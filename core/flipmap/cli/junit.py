"""A suite's result as JUnit XML, which CI services display."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from flipmap.audit.suites.scores import OVERALL, Group
from flipmap.store.files import atomic
from flipmap.wording import counted

_LISTED_CASES = 50
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, scores: pd.DataFrame, failing: pd.DataFrame, failed: Mapping[Group, str]) -> None:
    """A test for the whole suite and one for each category, which fails just when the gate does.

    Each lists its `failing` cases, also when it passes.
    """
    lines = scores[scores["by"] != "label_source"].to_dict("records")
    root = ElementTree.Element("testsuites")
    counts = {"tests": str(len(lines)), "failures": str(len(failed)), "errors": "0"}
    suite = ElementTree.SubElement(root, "testsuite", counts, name=scores.attrs["title"])
    for line in lines:
        group = line["by"], line["group"]
        cases = failing if group == OVERALL else failing[failing["category"] == line["group"]]
        listed = [
            json.dumps(case.dropna().to_dict(), ensure_ascii=False)
            for _, case in cases.head(_LISTED_CASES).iterrows()
        ]
        if len(cases) > _LISTED_CASES:
            listed.append(f"... and {len(cases) - _LISTED_CASES:,} more.")
        test = ElementTree.SubElement(
            suite, "testcase", classname=f"flipmap.{line['by']}", name=line["group"]
        )
        if group in failed:
            body = ElementTree.SubElement(test, "failure", message=failed[group])
        else:
            body = ElementTree.SubElement(test, "system-out")
        body.text = "\n".join([f"Accuracy {line['accuracy']:.4f} on {counted(line['n'], 'case')}.", *listed])
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    with atomic(path) as draft:
        draft.write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n', encoding="utf-8")
