"""What both analyses share: the source, the result and the user's decisions."""
