"""The quality map: where the tissue is, what spoils it, and whether the stain suits the job."""
