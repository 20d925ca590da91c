stages:
  set_params:
    desc: Move into conf/ what `dvc exp run -S model.beta=4` wrote to params.yaml.
    wdir: ../..
    cmd: python pipelines/set_params.py data/params.done
    deps:
      - pipelines/set_params.py
    params:
      - params.yaml:
    outs:
      - data/params.done

  fetch:
    desc: Get the Olivetti faces and check their SHA-256.
    wdir: ../..
    cmd: python pipelines/stage.py experiments.fetch data/olivetti.safetensors
    deps:
      - data/params.done
      - src/pca2vae/data/olivetti.py
      - src/pca2vae/experiments/fetch.py
    params:
      - conf/data/olivetti.yaml: [data.mat]
    outs:
      - data/olivetti.safetensors
