"""Errors whose message is meant for the user: it names the cause and the cure."""


class FlipmapError(Exception):
    """The base of every error that Flipmap raises on purpose."""


class UsageError(FlipmapError):
    """A setting or an argument cannot be used."""


class DataError(FlipmapError):
    """A file, or its labels, cannot be used."""


class ModelError(FlipmapError):
    """A model cannot be loaded, or cannot do what was asked."""


class LLMError(FlipmapError):
    """The LLM cannot serve any row, so the run stops."""


class ContextOverflow(FlipmapError):
    """One prompt is too long for the LLM."""


class StoreError(FlipmapError):
    """The workspace cannot be read or written."""


class Cancelled(FlipmapError):
    """The user stopped the work. What was finished is kept."""
