"""What every analysis shares: its description, the survey of a slide, the result and the user's decisions."""
