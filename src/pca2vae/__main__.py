"""Makes `python -m pca2vae` the same as the command `pca2vae`."""

from pca2vae.cli import main

main()
