"""SodaCL and Soda contracts: printed, and read back."""
