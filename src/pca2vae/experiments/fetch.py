"""The fetch stage: ``experiments.fetch FILE`` stores the verified faces."""

import sys
from pathlib import Path

from pca2vae.data import olivetti
from pca2vae.errors import without_traceback
from pca2vae.support.files import write_arrays
from pca2vae.support.settings import compose

if __name__ == "__main__":
    with without_traceback():
        faces = olivetti.fetch(compose(["data=olivetti", "~model"]).data.mat)
        write_arrays(Path(sys.argv[1]), "dataset", {"pixels": faces}, {})
