"""Find the files of a campaign, tell its runs from what lies among them, and open them."""
