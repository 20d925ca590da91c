# The paper. There is no params.yaml: each stage tracks the files of conf/ that it composes.
vars:
  - conf/grids.yaml

stages:
  prepare:
    desc: Resize the images and standardize each pixel.
    matrix:
      experiment: ${paper.experiment}
    cmd: >-
      python pipelines/stage.py prepare data/${item.experiment}.safetensors
      data=olivetti experiment=${item.experiment} data.fetched=data/olivetti.safetensors
    deps:
      - data/olivetti.safetensors
      - pipelines/stage.py
      - src/pca2vae/__init__.py
      - src/pca2vae/errors.py
      - src/pca2vae/files.py
      - src/pca2vae/prepare.py
      - src/pca2vae/settings.py
      - src/pca2vae/data/dataset.py
      - src/pca2vae/data/prepared.py
      - src/pca2vae/data/preprocessing.py
      - src/pca2vae/data/split.py
      - src/pca2vae/data/olivetti.py
      - src/pca2vae/data/resize.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
    outs:
      - data/${item.experiment}.safetensors

  fit:
    desc: One Hydra job, with every K inside it, since starting Python takes seconds.
    matrix:
      experiment: ${paper.experiment}
      model: ${paper.model}
    cmd: >-
      python pipelines/stage.py job
      data=olivetti experiment=${item.experiment} model=${item.model}
      prepared=data/${item.experiment}.safetensors
      hydra.run.dir=outputs/paper/fits/${item.experiment}/${item.model} hydra.output_subdir=null
    deps:
      - data/${item.experiment}.safetensors
      - pipelines/stage.py
      - src/pca2vae/__init__.py
      - src/pca2vae/errors.py
      - src/pca2vae/files.py
      - src/pca2vae/prepare.py
      - src/pca2vae/settings.py
      - src/pca2vae/data/dataset.py
      - src/pca2vae/data/prepared.py
      - src/pca2vae/data/preprocessing.py
      - src/pca2vae/data/split.py
      - src/pca2vae/job.py
      - src/pca2vae/grid.py
      - src/pca2vae/results.py
      - src/pca2vae/evaluation/latent.py
      - src/pca2vae/evaluation/scores.py
      - src/pca2vae/models/base.py
      - src/pca2vae/models/neural
      - src/pca2vae/models/${item.model}.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
      - conf/model/${item.model}.yaml:
    outs:
      - outputs/paper/fits/${item.experiment}/${item.model}

  report:
    desc: The tables, the figures and the page.
    cmd: python pipelines/stage.py paper.report paper
    deps:
      - outputs/paper/fits
      - data/${paper.experiment[0]}.safetensors
      - data/${paper.experiment[1]}.safetensors
      - pipelines/stage.py
      - src/pca2vae/__init__.py
      - src/pca2vae/errors.py
      - src/pca2vae/files.py
      - src/pca2vae/settings.py
      - src/pca2vae/data/dataset.py
      - src/pca2vae/data/prepared.py
      - src/pca2vae/data/preprocessing.py
      - src/pca2vae/data/split.py
      - src/pca2vae/results.py
      - src/pca2vae/runs.py
      - src/pca2vae/evaluation
      - src/pca2vae/models
      - src/pca2vae/paper
      - src/pca2vae/report
    params:
      - conf/grids.yaml: [paper]
    metrics:
      - outputs/paper/metrics.json: {cache: false}
    outs:
      - outputs/paper/report.html
      - outputs/paper/results.csv: {cache: false}
      - outputs/paper/table1.csv: {cache: false}
      - outputs/paper/table1.md: {cache: false}
      - outputs/paper/table1.tex: {cache: false}
      - outputs/paper/table2.csv: {cache: false}
      - outputs/paper/table2.md: {cache: false}
      - outputs/paper/table2.tex: {cache: false}
      - outputs/paper/figure9.png: {cache: false}
      - outputs/paper/figure9.pdf: {cache: false}
      - outputs/paper/figure10.png: {cache: false}
      - outputs/paper/figure10.pdf: {cache: false}
      - outputs/paper/losses.csv: {cache: false}
      - outputs/paper/losses.png: {cache: false}
      - outputs/paper/losses.pdf: {cache: false}

plots:
  - Table 2:
      template: pipelines/lines.json
      x: k
      y: {outputs/paper/table2.csv: mse}
      x_label: K
      y_label: training MSE
  - outputs/paper/figure9.png
  - outputs/paper/figure10.png
  - outputs/paper/losses.png
