"""Table files: from bytes to typed columns, and predictions back to CSV."""
