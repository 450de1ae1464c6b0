"""A study: from a list of slides to tables of reviewed results."""
