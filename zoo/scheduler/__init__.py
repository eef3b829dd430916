"""Many runs, in parallel worker processes."""
