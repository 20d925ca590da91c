"""`pca2vae compare`: is a network worth it over PCA on these data?

``api`` takes the options of ``settings``, and ``run`` takes these steps, as docs/verdict.md does:

1. The test: ``structure`` and ``other_goals`` give each held-out row a loss.
2. The rows: ``loading``, ``folds``, ``leaks`` and ``evaluation_setup``.
3. The fits: ``search`` says which to make, ``planning`` and ``sizing`` how, and
   ``cross_validation`` makes them.
4. The verdict: ``rules`` reads the ``losses``, with an ``interval`` for each gain.
5. The words and the files: ``summary`` and ``reporting`` tell of the ``findings``, in a
   ``results_folder``. Python gets a ``result``.

``links`` asks the same question of a graph, with the same ``interval``.
"""
