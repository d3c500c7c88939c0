"""Tables that nobody asked for, but that a reader works out from related columns or slices. They are never written."""
