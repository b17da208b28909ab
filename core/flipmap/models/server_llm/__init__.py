"""Any server with OpenAI's chat completions API."""
