# The paper. Each stage tracks the files of conf/ that it composes.
# A stage that fits models tracks the core alone, so an edit to a reader, a figure or the page
# reruns no fit. A report lists only its own source, since it is rerun whenever its fits are.
# Only the demo's outputs are in DVC's cache. `dvc exp apply` restores the cached outputs of all
# pipelines, and so it would fail for anyone who has not run every one of them.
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
      - pipelines/stage.py
      - src/pca2vae/errors.py
      - src/pca2vae/support
      - src/pca2vae/data
      - src/pca2vae/experiments
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
    outs:
      - data/${item.experiment}.safetensors: {cache: false}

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
      hydra.run.dir=outputs/paper/fits/${item.experiment}/${item.model} hydra.output_subdir=null
    deps:
      - data/${item.experiment}.safetensors
      - pipelines/stage.py
      - src/pca2vae/errors.py
      - src/pca2vae/support
      - src/pca2vae/data
      - src/pca2vae/training
      - src/pca2vae/models/common
      - src/pca2vae/models/neural
      - src/pca2vae/models/images
      - src/pca2vae/models/likelihoods.py
      - src/pca2vae/models/${item.model}.py
      - src/pca2vae/metrics
      - src/pca2vae/experiments
      - src/pca2vae/job.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
      - conf/model/${item.model}.yaml:
    outs:
      - outputs/paper/fits/${item.experiment}/${item.model}: {cache: false}

  report:
    desc: Write the tables, the figures and the page.
    cmd: python pipelines/stage.py paper.report paper
    deps:
      - outputs/paper/fits
      - outputs/finding.md
      - data/${paper.experiment[0]}.safetensors
      - data/${paper.experiment[1]}.safetensors
      - pipelines/stage.py
      - src/pca2vae/plots
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [paper]
    metrics:
      - outputs/paper/metrics.json: {cache: false}
    outs:
      - outputs/paper/report.html: {cache: false}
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
