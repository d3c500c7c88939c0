"""Choose the cells to hide: first so that no target can be solved for, then so that none can be bounded closely."""
