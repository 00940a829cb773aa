"""The check model. History queries and Soda's YAML are both printed from these values."""
