"""The DVC stage that fetches the Olivetti faces, verifies them and stores them.

Usage: ``python -m pca2vae.experiments.fetch FILE``
"""

import sys
from pathlib import Path

from pca2vae.data import olivetti
from pca2vae.errors import without_traceback
from pca2vae.support.files import write_arrays
from pca2vae.support.settings import compose

if __name__ == "__main__":
    with without_traceback():
        settings = compose(["data=olivetti", "~model"])
        faces = olivetti.fetch(settings.data.mat)
        write_arrays(Path(sys.argv[1]), "dataset", {"pixels": faces}, {})
