"""Tables, HTML and pictures."""
