"""What is kept and told of results: the store with its incidents, alerts, and the catalog."""
