"""Which API key goes to which server. A key from the environment belongs to one origin.

That is the origin which its flag names, or else the first that it is sent to. The workspace remembers it, so
that a stored run or job cannot send a key that is in use with another provider to its own server.
"""

import hashlib
import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

from flipmap.errors import OPTION, UsageError

OPENAI = "https://api.openai.com:443"
_HASH_ROUNDS = 20_000


class Role(StrEnum):
    """What an LLM is used for. Each use has its own flags and its own key."""

    LLM = "llm"
    MODEL = "model"
    BASELINE = "baseline"

    def option(self, suffix: str = "") -> str:
        """For a message: `option("_url")` mentions --llm-url, --model-url or --baseline-url."""
        return str(getattr(OPTION, self + suffix))

    @property
    def variable(self) -> str:
        return f"FLIPMAP_{self.name}_API_KEY"


def check_url(url: str, role: Role = Role.LLM) -> str:
    """The base address of an OpenAI-compatible API. It is stored with a run, so it may hold no secret."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise UsageError(
                f"{role.option('_url')} is stored with the run, so it may hold no password and no query. "
                f"Put the key in {role.variable}."
            )
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            path = parts.path.rstrip("/").removesuffix("/chat/completions")
            return parts._replace(path=path or "/v1").geturl()
    raise UsageError(f"{role.option('_url')} must be a full address, such as http://localhost:11434/v1.")


def origin(url: str) -> str:
    """The scheme, host and port."""
    parts = urlsplit(url.strip())
    return f"{parts.scheme}://{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"


class KeyOrigins:
    """The origin of each key in the environment. Its file is named by a short hash of the key."""

    def __init__(self) -> None:
        self._folder = Path()
        self._origins: dict[Path, str] = {}

    def keep_in(self, folder: Path) -> None:
        self._folder = folder

    def bind(self, role: Role, url: str) -> None:
        """The role's key is for this server, and no longer for any other."""
        if os.environ.get(role.variable):
            record = self._record(role)
            self._origins[record] = origin(url)
            if record.is_absolute():  # Else no workspace is open.
                with suppress(OSError):  # A read-only workspace stores no run either.
                    record.parent.mkdir(parents=True, exist_ok=True)
                    record.write_text(origin(url))

    def of(self, role: Role) -> str | None:
        record = self._record(role)
        if not self._origins.get(record):  # Once read, it holds here even if another command moves the key.
            with suppress(OSError):
                self._origins[record] = record.read_text()
        return self._origins.get(record)

    def _record(self, role: Role) -> Path:
        key = os.fsencode(os.environ.get(role.variable, "").strip())
        return self._folder / hashlib.pbkdf2_hmac("sha256", key, role.encode(), _HASH_ROUNDS, 4).hex()


KEY_ORIGINS = KeyOrigins()


def key_for(url: str, api_key: str | None, role: Role = Role.LLM) -> str:
    """The key to send to `url`, or an empty one. An `api_key` of None is looked for in the environment."""
    if api_key is None:
        if KEY_ORIGINS.of(role) is None:
            KEY_ORIGINS.bind(role, url)
        variables = [each.variable for each in (role, *Role) if KEY_ORIGINS.of(each) == origin(url)]
        if origin(url) == OPENAI:
            variables.append("OPENAI_API_KEY")
        api_key = os.environ.get(variables[0], "") if variables else ""
    key = api_key.strip()
    # The HTTP library would quote such a key in its error.
    if not (key.isascii() and key.isprintable()):
        raise UsageError("The API key has a line break or another character that no key has. Copy it again.")
    return key
