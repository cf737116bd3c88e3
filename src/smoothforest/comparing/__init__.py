"""Running estimators on the same repeated splits."""
