"""Charts: `layout` sizes each panel and `geometry` places its shapes, which `svg` and `figure` then draw."""
