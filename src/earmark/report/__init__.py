"""Tables, figures and the page, from an evaluation."""
