"""Robust fits of some amounts to others, person by person. They know nothing of tables."""
