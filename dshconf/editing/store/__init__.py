"""Write planned changes to disk: the lock, the transaction and its history."""
