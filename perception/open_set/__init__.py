"""Recognition that may answer "unknown": one protocol for every model. docs/open-set.md describes it."""

from .protocol import OpenSetClassifier, draw_classes, open_set_scores, openness, run_protocol

__all__ = ["OpenSetClassifier", "draw_classes", "open_set_scores", "openness", "run_protocol"]
