"""Making a Gymnasium environment, counting its steps, and finding out what can be trusted."""
