"""The only code that talks to a data catalog."""
