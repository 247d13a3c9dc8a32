"""Reader studies: making one, reading its cases blinded, and analysing it."""
