"""Attack the tables as they are written. Nothing here knows how the hidden cells were chosen."""
