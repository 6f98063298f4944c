"""Keep a trial's plugins from the user's files and from the network, as far as the system allows."""
