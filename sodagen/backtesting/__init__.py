"""`backtest`: past periods, replayed with and without faults."""
