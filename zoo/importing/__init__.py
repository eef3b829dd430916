"""Where code comes from: installed packages, the user's own files, and notebooks."""
