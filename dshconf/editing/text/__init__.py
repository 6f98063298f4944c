"""Change values in the text of a file, and leave every other character as it is."""
