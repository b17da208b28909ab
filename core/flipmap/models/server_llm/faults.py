"""The ways in which a request fails."""

import contextlib
import email.utils
import re
import time
from collections.abc import Mapping

from flipmap.models.llm import BROKEN, REFUSED

RATE_LIMITED = "rate limit"
REJECTED = "rejected"

# Each server words it differently.
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum context|max_model_len|maximum model length"
    r"|too many tokens|(prompt|input)\b.{0,30}too (long|large)|exceeds?\b.{0,60}(context|number of tokens)"
    r"|inputs. tokens \+",
    re.IGNORECASE,
)


class Failed(Exception):
    """A request failed for a reason that may lie in this prompt or in its parameters."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind, self.detail = kind, detail
        self.rejected = kind in (REJECTED, REFUSED)
        self.answered = kind in (REJECTED, REFUSED, BROKEN)


def is_overflow(complaint: str) -> bool:
    return bool(_OVERFLOW.search(complaint))


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait. The header holds a number or a date."""
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(value))
    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
