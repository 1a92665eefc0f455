"""The Write page: one prompt, continued side by side at several temperatures."""
