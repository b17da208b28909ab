"""A command line, for a user to copy."""

import shlex

from flipmap.errors import flag


def command(*words: str, **flags: object) -> str:
    """A flag is left out where it is None or False, and stands alone where it is True."""
    parts = ["flipmap", *words]
    for name, value in flags.items():
        if value is True:
            parts.append(flag(name))
        elif value is not None and value is not False:
            value = [f"{key}={each}" for key, each in value.items()] if isinstance(value, dict) else value
            text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            parts += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return shlex.join(parts)
