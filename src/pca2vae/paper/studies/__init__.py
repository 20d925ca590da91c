"""Our audit of the paper. Each study turns fitted models into a CSV file and a figure.

The studies share three terms:

- A *cell* is one model at one K in Table 1 or 2 of the paper.
- A *reading* is one way to choose the settings that the paper leaves open, such as the batch size.
- A *protocol* says which faces are held out: some photos of every person, or some people.
"""
