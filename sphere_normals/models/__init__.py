"""Networks, as Linen modules."""
