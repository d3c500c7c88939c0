"""The five steps in a browser. It is a view: its state is the spec on disk, and its logic is in the layers below."""
