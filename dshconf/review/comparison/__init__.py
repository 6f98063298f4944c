"""What a change does to a profile, and whether it widens what the user allowed."""
