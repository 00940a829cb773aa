"""Which columns are personal or secret. A wrong yes costs a list of values; a wrong no is a leak."""
