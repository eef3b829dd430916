"""Making a Gymnasium environment, and converting its spaces for an agent."""
