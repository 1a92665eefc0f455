"""The score table: each token's score, and the steps from it to a probability."""

from gui.panels.table.panel import TablePanel, focus_table

__all__ = ["TablePanel", "focus_table"]
