"""Fine-tuning and refitting."""
