"""`torchmend rebuild`: plans, builds aside, checks, and only then swaps a package in."""
