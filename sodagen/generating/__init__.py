"""From a table to its checks file, merged with the one that is there."""
