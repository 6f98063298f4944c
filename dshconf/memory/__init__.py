"""What earlier boots showed, kept in the private cache for as long as nothing that it rests on changes."""
