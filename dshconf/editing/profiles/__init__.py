"""Create profiles, and edit their bundle lists."""
