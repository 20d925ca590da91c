"""The training loop that every network shares.

Start with ``loop``, which trains a ``run`` of a ``network``, with early ``stopping`` and a
``checkpoint``. The other modules only make it faster.
"""
