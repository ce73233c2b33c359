"""Tables, figures, maps and the page. It reads runs and nothing else, and loads neither torch nor Lightning."""
