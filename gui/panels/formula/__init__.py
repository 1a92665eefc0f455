"""The softmax formula, in symbols and in the selected token's numbers."""

from gui.panels.formula.panel import FormulaPanel

__all__ = ["FormulaPanel"]
