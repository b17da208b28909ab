"""The models that Flipmap uses unless told otherwise. `FLIPMAP_<ROLE>_MODEL` replaces one."""

import os

DEFAULT_MODELS = {
    "nli": "cross-encoder/nli-MiniLM2-L6-H768",
    "sentiment": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "filler": "distilbert/distilroberta-base",
    "fluency": "distilbert/distilgpt2",
    "perplexity": "openai-community/gpt2",
    "judge": "facebook/bart-large-mnli",
    "llm": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "gpu_llm": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}


def default_model(role: str) -> str:
    return os.environ.get(f"FLIPMAP_{role.upper()}_MODEL") or DEFAULT_MODELS[role]
