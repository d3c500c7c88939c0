"""The only state: budget charges, stored answers, releases and approvals, in SQLite or PostgreSQL."""
