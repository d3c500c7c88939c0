"""What every layer shares: errors, checks, recodings, conditions and wording."""
