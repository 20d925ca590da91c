"""The training loop that every network shares.

Start with ``loop``, which trains a ``run``. The other files serve settings that the paper does not
use, such as early stopping, and a plain fit needs none of them but ``hardware``.
"""
