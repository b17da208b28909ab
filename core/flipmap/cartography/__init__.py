"""What a user imports into their own training, to record its dynamics for a data map."""
