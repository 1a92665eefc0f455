"""The chain rule: a sentence, a card for each of its factors, and their product."""

from gui.panels.chain.panel import ChainPanel

__all__ = ["ChainPanel"]
