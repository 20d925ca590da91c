stages:
  fetch:
    desc: Get the Olivetti faces and check their SHA-256.
    wdir: ../..
    cmd: python pipelines/stage.py experiments.fetch data/olivetti.safetensors
    deps:
      - pipelines/stage.py
      - src/pca2vae/errors.py
      - src/pca2vae/support
      - src/pca2vae/data
      - src/pca2vae/experiments
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
    outs:
      - data/olivetti.safetensors
