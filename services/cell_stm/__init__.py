"""Short-term memory: pairs utterances with what was in view, and picks out word hypotheses."""
