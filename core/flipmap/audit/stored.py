"""An audit as a part of a stored evaluation."""

import functools
import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from flipmap.audit.result import Audit
from flipmap.catalog.evaluations import Evaluations


def audit_record(audit: Audit) -> pd.DataFrame:
    """To keep as the part `record`."""
    return pd.DataFrame({"json": [json.dumps(asdict(audit), default=np.generic.item)]})


def stored_audit(evaluations: Evaluations, key: str) -> Audit:
    record = evaluations.evaluation(key, "record")
    return replace(_parsed(record["json"].iloc[0]), id=key, stale=record.attrs["stale"])


@functools.lru_cache(8)
def _parsed(record: str) -> Audit:
    from pydantic import TypeAdapter

    return TypeAdapter(Audit).validate_python(json.loads(record))
