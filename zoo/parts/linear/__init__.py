"""Tables and linear function approximation: features, weights and eligibility traces."""
