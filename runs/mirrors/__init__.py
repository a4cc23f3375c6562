"""Live ODI repositories, read through a source: definitions, history, consumers and sessions."""
