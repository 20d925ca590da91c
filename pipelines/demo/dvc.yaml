# The stages of the paper's dvc.yaml, on the bundled digits.
vars:
  - ../../conf/grids.yaml

stages:
  prepare:
    wdir: ../..
    desc: Resize the images and standardize each pixel.
    matrix:
      experiment: ${demo.experiment}
    cmd: >-
      python pipelines/stage.py experiments.prepare data/${item.experiment}.safetensors
      data=digits experiment=${item.experiment}
    deps:
      - data/params.done
      - constraints.txt
      - src/pca2vae/data
      - src/pca2vae/experiments/prepare.py
    params:
      - conf/config.yaml:
      - conf/data/digits.yaml:
      - conf/experiment/${item.experiment}.yaml:
    outs:
      - data/${item.experiment}.safetensors: {cache: false}

  fit:
    wdir: ../..
    desc: Fit one model at every K, in one Hydra job, since starting Python takes seconds.
    matrix:
      experiment: ${demo.experiment}
      model: ${demo.model}
    cmd: >-
      python pipelines/stage.py job
      data=digits experiment=${item.experiment} model=${item.model}
      prepared=data/${item.experiment}.safetensors workers=4 threads=1
      hydra.run.dir=outputs/demo/fits/${item.experiment}/${item.model}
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
      - conf/data/digits.yaml:
      - conf/experiment/${item.experiment}.yaml:
      - conf/model/${item.model}.yaml:
    outs:
      - outputs/demo/fits/${item.experiment}/${item.model}: {cache: false}

  report:
    wdir: ../..
    desc: Write the tables, the figures and the page.
    cmd: python pipelines/stage.py paper.report demo
    deps:
      - outputs/demo/fits
      - data/${demo.experiment[0]}.safetensors
      - data/${demo.experiment[1]}.safetensors
      - src/pca2vae/experiments/sweeps.py
      - src/pca2vae/plots
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [demo]
    # What `dvc metrics` and `dvc plots` read is in git, so that a new clone has a baseline.
    metrics:
      - outputs/demo/metrics.json: {cache: false}
    outs:
      - outputs/demo/table2.csv: {cache: false}
      - outputs/demo/figure9.png: {cache: false}
      - outputs/demo/figure10.png: {cache: false}
      - outputs/demo/losses.png: {cache: false}
      - outputs/demo/report.html: {cache: false}
      - outputs/demo/results.csv: {cache: false}
      - outputs/demo/summary.csv: {cache: false}
      - outputs/demo/summary.md: {cache: false}
      - outputs/demo/summary.tex: {cache: false}
      - outputs/demo/table1.csv: {cache: false}
      - outputs/demo/table1.md: {cache: false}
      - outputs/demo/table1.tex: {cache: false}
      - outputs/demo/table2.md: {cache: false}
      - outputs/demo/table2.tex: {cache: false}
      - outputs/demo/figure9.pdf: {cache: false}
      - outputs/demo/figure10.pdf: {cache: false}
      - outputs/demo/losses.csv: {cache: false}
      - outputs/demo/losses.pdf: {cache: false}
      - outputs/demo/traversals.png: {cache: false}

plots:
  - Table 2 of the demo:
      template: pipelines/lines.json
      x: k
      y: {../../outputs/demo/table2.csv: mse}
      x_label: K
      y_label: training MSE
  - ../../outputs/demo/figure9.png
  - ../../outputs/demo/figure10.png
  - ../../outputs/demo/losses.png
