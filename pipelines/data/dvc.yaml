stages:
  fetch:
    desc: Get the Olivetti faces and check their SHA-256.
    wdir: ../..
    cmd: python pipelines/stage.py fetch data/olivetti.safetensors
    deps:
      - pipelines/stage.py
      - src/pca2vae/__init__.py
      - src/pca2vae/errors.py
      - src/pca2vae/fetch.py
      - src/pca2vae/files.py
      - src/pca2vae/settings.py
      - src/pca2vae/data/dataset.py
      - src/pca2vae/data/olivetti.py
      - src/pca2vae/data/resize.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
    outs:
      - data/olivetti.safetensors
