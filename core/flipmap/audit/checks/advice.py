"""Advice that fits the kind of model."""

from flipmap.audit.audit_input import AuditInput
from flipmap.models.abilities import Refittable
from flipmap.models.labeller import Labeller

THRESHOLD = "flipmap threshold DATA --model MODEL"
REPAIR = "flipmap repair TRAIN --model MODEL"


def is_prompt(audit: AuditInput) -> bool:
    return isinstance(audit.classifier.model, Labeller)


def teach(audit: AuditInput, texts: str, check: str = "") -> str:
    """How the model can learn from such `texts`. Name the `check` if a repair writes them."""
    if is_prompt(audit):
        return f"Put a few {texts} into the prompt, with their right labels."
    if check:
        return f"Train on {texts}: `{REPAIR} --checks {check}` writes them."
    if audit.classifier.can(Refittable):
        return f"Train on more {texts}, or let `{REPAIR}` try better features."
    return f"Train on more {texts}."
