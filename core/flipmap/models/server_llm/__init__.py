"""Any server with OpenAI's chat completions API."""

from flipmap.models.server_llm.chat import ServerLLM

__all__ = ["ServerLLM"]
