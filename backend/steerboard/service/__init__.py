"""What the doors call: the model catalogue, the jobs as stored runs, and the supervisor behind them."""
