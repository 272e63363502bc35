"""Text, HTML and plots, made from the results."""
