"""The notebook form. Everything that it does is a call into the library."""
