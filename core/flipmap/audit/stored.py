"""Reading an audit back from the workspace."""

import functools
import json

from flipmap.audit.result import Audit
from flipmap.catalog.evaluations import Evaluations


def stored_audit(evaluations: Evaluations, key: str) -> Audit:
    return _parsed(evaluations.evaluation(key, "record")["json"].iloc[0])


@functools.lru_cache(8)
def _parsed(record: str) -> Audit:
    from pydantic import TypeAdapter

    return TypeAdapter(Audit).validate_python(json.loads(record))
