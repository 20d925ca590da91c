# The paper. Each stage tracks the files of conf/ that it composes.
# A stage that fits models tracks the libraries' versions and the code that computes its numbers, so
# an edit to anything else reruns no fit. That code includes pca.py and ae.py, on which other models
# build. A report lists only its own source, since it is rerun whenever its fits are.
# What git does not hold is in DVC's cache, so `dvc push` and `dvc pull` carry it. No other pipeline
# caches its outputs, since `dvc exp apply` fails unless every cached output has been made.
vars:
  - conf/grids.yaml

stages:
  prepare:
    desc: Resize the images and standardize each pixel.
    matrix:
      experiment: ${paper.experiment}
    cmd: >-
      python pipelines/stage.py experiments.prepare data/${item.experiment}.safetensors
      data=olivetti experiment=${item.experiment} data.fetched=data/olivetti.safetensors
    deps:
      - data/olivetti.safetensors
      - constraints.txt
      - src/pca2vae/data
      - src/pca2vae/experiments/prepare.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
    outs:
      - data/${item.experiment}.safetensors

  fit:
    desc: >-
      Fit one model at every K, in one Hydra job, since starting Python takes seconds. Its fits,
      at most four, all start at once, so that none is left to run alone at the end.
    matrix:
      experiment: ${paper.experiment}
      model: ${paper.model}
    cmd: >-
      python pipelines/stage.py job
      data=olivetti experiment=${item.experiment} model=${item.model}
      prepared=data/${item.experiment}.safetensors workers=4 threads=1
      hydra.run.dir=outputs/paper/fits/${item.experiment}/${item.model}
    deps:
      - data/${item.experiment}.safetensors
      - constraints.txt
      - src/pca2vae/data
      - src/pca2vae/training
      - src/pca2vae/models/common
      - src/pca2vae/models/images
      - src/pca2vae/models/pca.py
      - src/pca2vae/models/ae.py
      - src/pca2vae/models/${item.model}.py
      - src/pca2vae/metrics
      - src/pca2vae/experiments/jobs.py
      - src/pca2vae/experiments/prepare.py
      - src/pca2vae/experiments/fits.py
      - src/pca2vae/experiments/runner.py
      - src/pca2vae/experiments/stacking.py
      - src/pca2vae/experiments/results.py
      - src/pca2vae/experiments/previews.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
      - conf/model/${item.model}.yaml:
    outs:
      - outputs/paper/fits/${item.experiment}/${item.model}

  report:
    desc: Write the tables, the figures and the page.
    cmd: python pipelines/stage.py paper.report paper
    deps:
      - outputs/paper/fits
      - outputs/finding.md
      - data/${paper.experiment[0]}.safetensors
      - data/${paper.experiment[1]}.safetensors
      - src/pca2vae/experiments/sweeps.py
      - src/pca2vae/plots
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [paper]
    metrics:
      - outputs/paper/metrics.json: {cache: false}
    outs:
      - outputs/paper/report.html
      - outputs/paper/results.csv: {cache: false}
      - outputs/paper/summary.csv: {cache: false}
      - outputs/paper/summary.md: {cache: false}
      - outputs/paper/summary.tex: {cache: false}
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
      - outputs/paper/traversals.png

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
  - outputs/paper/fits/table2/ae/live/plots/metrics: {x: step}
  - outputs/paper/fits/table2/vae/live/plots/metrics: {x: step}
