"""What a fitted model says about its columns and rows."""
