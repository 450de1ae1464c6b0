"""A user's decisions on a result, with undo."""
