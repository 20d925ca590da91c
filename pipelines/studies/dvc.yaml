# The audit of the paper. Each fit_ stage is a Hydra job with a file of conf/study/ on top.
vars:
  - ../../conf/grids.yaml

stages:
  fit_seeds: &fit
    wdir: ../..
    matrix: {study: [seeds], experiment: "${seeds.experiment}", model: "${seeds.model}"}
    cmd: >-
      python pipelines/stage.py job data.fetched=data/olivetti.safetensors
      study=${item.study} experiment=${item.experiment} model=${item.model}
      hydra.run.dir=outputs/studies/fits/${item.study}/${item.experiment}/${item.model}
    deps:
      - data/olivetti.safetensors
      - pipelines/stage.py
      - src/pca2vae/errors.py
      - src/pca2vae/support
      - src/pca2vae/data
      - src/pca2vae/training
      - src/pca2vae/models/common
      - src/pca2vae/models/neural
      - src/pca2vae/models/images
      - src/pca2vae/models/likelihoods.py
      - src/pca2vae/models/pca.py
      - src/pca2vae/models/${item.model}.py
      - src/pca2vae/evaluation
      - src/pca2vae/experiments
      - src/pca2vae/job.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/${item.experiment}.yaml:
      - conf/study/${item.study}.yaml:
      - conf/model/${item.model}.yaml:
    outs:
      - outputs/studies/fits/${item.study}/${item.experiment}/${item.model}

  fit_readings:
    <<: *fit
    matrix: {study: [readings], experiment: "${readings.experiment}", model: "${readings.model}"}

  fit_held_out:
    <<: *fit
    matrix: {study: [held_out], experiment: "${held_out.experiment}", model: "${held_out.model}"}

  fit_beta:
    <<: *fit
    matrix: {study: [beta], experiment: "${beta.experiment}", model: "${beta.model}"}

  fit_linear:
    <<: *fit
    matrix: {study: [linear], experiment: "${linear.experiment}", model: "${linear.model}"}

  fit_generation:
    <<: *fit
    matrix: {study: [generation], experiment: "${generation.experiment}", model: "${generation.model}"}

  fit_variants:
    <<: *fit
    matrix: {study: [variants], experiment: "${variants.experiment}", model: "${variants.model}"}

  fit_variants_people:
    <<: *fit
    matrix: {study: [variants_people], experiment: "${variants_people.experiment}", model: "${variants_people.model}"}

  fit_variants_best:
    <<: *fit
    matrix:
      study: [variants]
      experiment: [photos]
      k: ${variants_best.k}
      model: ${variants_best.model}
    cmd: >-
      python pipelines/stage.py job data.fetched=data/olivetti.safetensors
      study=${item.study} experiment=${item.experiment} model=${item.model} k=${item.k}
      hydra.run.dir=outputs/studies/fits/variants_best/${item.k}/${item.model}
    outs:
      - outputs/studies/fits/variants_best/${item.k}/${item.model}

  fit_resizes:
    <<: *fit
    matrix:
      study: [resizes]
      experiment: [table1]
      resize: ${resizes.resize}
      model: ${resizes.model}
    cmd: >-
      python pipelines/stage.py job data.fetched=data/olivetti.safetensors
      study=${item.study} experiment=${item.experiment} model=${item.model}
      data.resize=${item.resize} hydra.run.dir=outputs/studies/fits/resizes/${item.resize}/${item.model}
    outs:
      - outputs/studies/fits/resizes/${item.resize}/${item.model}

  seeds:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.seeds
    deps:
      - outputs/studies/fits/seeds
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [seeds]
    outs:
      - outputs/studies/seeds.csv: {cache: false}
      - outputs/studies/seeds.png: {cache: false}

  readings:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.readings
    deps:
      - outputs/studies/fits/seeds
      - outputs/studies/fits/readings
      - outputs/studies/fits/resizes
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [seeds, readings, resizes]
    outs:
      - outputs/studies/readings.csv: {cache: false}
      - outputs/studies/readings.png: {cache: false}

  held_out:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.held_out
    deps:
      - outputs/studies/fits/held_out
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [held_out]
    outs:
      - outputs/studies/held_out.csv: {cache: false}
      - outputs/studies/held_out.png: {cache: false}
      - outputs/studies/latent_quality.png: {cache: false}

  beta:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.beta
    deps:
      - outputs/studies/fits/beta
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [beta]
    outs:
      - outputs/studies/beta.csv: {cache: false}
      - outputs/studies/beta.png: {cache: false}

  linear:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.linear
    deps:
      - outputs/studies/fits/linear
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [linear]
    outs:
      - outputs/studies/linear.csv: {cache: false}
      - outputs/studies/linear.png: {cache: false}

  verdicts:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.verdicts
    deps:
      - outputs/studies/seeds.csv
      - outputs/studies/readings.csv
      - outputs/studies/held_out.csv
      - outputs/studies/fits/seeds
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [seeds]
    outs:
      - outputs/studies/verdicts.csv: {cache: false}
      - outputs/studies/verdicts.png: {cache: false}
      - outputs/studies/claims.csv: {cache: false}

  generation:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.generation
    deps:
      - outputs/studies/fits/generation
      - data/olivetti.safetensors
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [generation]
    outs:
      - outputs/studies/generation.csv: {cache: false}
      - outputs/studies/generation.png: {cache: false}
      - outputs/studies/thesis.csv: {cache: false}
      - outputs/studies/samples.png: {cache: false}
      - outputs/studies/nearest.png: {cache: false}
      - outputs/studies/interpolations.png: {cache: false}
      - outputs/studies/plane.png: {cache: false}
      - outputs/studies/traversal.png: {cache: false}
      - outputs/studies/eigenfaces.png: {cache: false}

  variants:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.variants
    deps:
      - outputs/studies/fits/variants
      - outputs/studies/fits/variants_best
      - outputs/studies/fits/variants_people
      - pipelines/stage.py
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [variants, variants_best, variants_people]
    outs:
      - outputs/studies/variants.csv: {cache: false}
      - outputs/studies/variants.png: {cache: false}
