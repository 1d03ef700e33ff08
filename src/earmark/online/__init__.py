"""What comes from outside: one HTTP policy, and a file per service."""
