"""Settings, from options, then the environment, then `.env`, then `sodagen.yml`."""
