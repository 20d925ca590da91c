"""Tables, figures and the HTML page: results in, files out."""
