"""What CELL's services share: typed messages, settings, and the bus that carries them."""
