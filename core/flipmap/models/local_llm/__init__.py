"""A transformers chat model in this process."""

from flipmap.models.local_llm.chat import LocalLLM, load_local

__all__ = ["LocalLLM", "load_local"]
