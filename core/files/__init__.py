"""Reading and writing lessons, score tables and reports."""
