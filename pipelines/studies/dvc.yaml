# The audit of the paper. Each fit_ stage is a Hydra job with a file of conf/study/ on top.
# fit_seeds spells the job out, and `<<: *fit` copies it for the others. The stages after the fits
# read their results, and write each study's tables and figures.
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
      - conf/study/${item.study}.yaml:
      - conf/model/${item.model}.yaml:
    outs:
      - outputs/studies/fits/${item.study}/${item.experiment}/${item.model}: {cache: false}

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

  fit_matched:
    <<: *fit
    matrix: {study: [matched], experiment: "${matched.experiment}", model: "${matched.model}"}

  fit_diffusion:
    <<: *fit
    matrix: {study: [diffusion], experiment: "${diffusion.experiment}", model: "${diffusion.model}"}

  fit_variants_people:
    <<: *fit
    matrix:
      study: [variants_people]
      experiment: [people]
      fold: ${variants_people.fold}
      model: ${variants_people.model}
    cmd: >-
      python pipelines/stage.py job data.fetched=data/olivetti.safetensors
      study=${item.study} experiment=${item.experiment} model=${item.model} fold=${item.fold}
      hydra.run.dir=outputs/studies/fits/variants_people/${item.fold}/${item.model}
    outs:
      - outputs/studies/fits/variants_people/${item.fold}/${item.model}: {cache: false}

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
      "seed=[0,1]" save_models=true most_train=40
      hydra.run.dir=outputs/studies/fits/variants_best/${item.k}/${item.model}
    outs:
      - outputs/studies/fits/variants_best/${item.k}/${item.model}: {cache: false}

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
      - outputs/studies/fits/resizes/${item.resize}/${item.model}: {cache: false}

  fit_joint:
    wdir: ../..
    desc: Search the paper's open settings in two rounds. The first chooses what the second fits.
    cmd: python pipelines/stage.py paper.studies.joint_search data.fetched=data/olivetti.safetensors
    deps:
      - data/olivetti.safetensors
      - constraints.txt
      - src/pca2vae/data
      - src/pca2vae/training
      - src/pca2vae/models/common
      - src/pca2vae/models/images
      - src/pca2vae/models/pca.py
      - src/pca2vae/models/ae.py
      - src/pca2vae/models/vae.py
      - src/pca2vae/metrics
      - src/pca2vae/experiments/jobs.py
      - src/pca2vae/experiments/prepare.py
      - src/pca2vae/experiments/fits.py
      - src/pca2vae/experiments/runner.py
      - src/pca2vae/experiments/stacking.py
      - src/pca2vae/experiments/results.py
      - src/pca2vae/experiments/previews.py
      - src/pca2vae/paper/published.py
      - src/pca2vae/paper/studies/joint_search.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/table1.yaml:
      - conf/experiment/table2.yaml:
      - conf/study/joint.yaml:
      - conf/model/ae.yaml:
      - conf/model/vae.yaml:
    outs:
      - outputs/studies/fits/joint: {cache: false}

  seeds:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.seeds
    deps:
      - outputs/studies/fits/seeds
      - src/pca2vae/plots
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
      - src/pca2vae/plots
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
      - src/pca2vae/plots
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
      - src/pca2vae/plots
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
      - src/pca2vae/plots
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
      - src/pca2vae/plots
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
      - outputs/studies/fits/diffusion
      - data/olivetti.safetensors
      - src/pca2vae/plots
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [generation, diffusion]
    outs:
      - outputs/studies/generation.csv: {cache: false}
      - outputs/studies/generation.png: {cache: false}
      - outputs/studies/sharpness.csv: {cache: false}
      - outputs/studies/sharpness.png: {cache: false}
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
      - outputs/studies/fits/held_out
      - outputs/studies/fits/variants
      - outputs/studies/fits/variants_best
      - src/pca2vae/plots
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [held_out, variants, variants_best]
    outs:
      - outputs/studies/variants.csv: {cache: false}
      - outputs/studies/variants.png: {cache: false}

  best:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.best
    deps:
      - outputs/studies/fits/variants_best
      - data/olivetti.safetensors
      - src/pca2vae/plots
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [variants_best]
    outs:
      - outputs/studies/best.csv: {cache: false}

  people:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.people
    deps:
      - outputs/studies/fits/variants_people
      - src/pca2vae/plots
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [variants_people]
    outs:
      - outputs/studies/people.csv: {cache: false}

  learning_curve:
    wdir: ../..
    desc: Fit PCA to ever more people, and score it on unseen ones.
    cmd: python pipelines/stage.py paper.studies.learning_curve data.fetched=data/olivetti.safetensors
    deps:
      - data/olivetti.safetensors
      - constraints.txt
      - src/pca2vae/data
      - src/pca2vae/models/common
      - src/pca2vae/models/pca.py
      - src/pca2vae/experiments/prepare.py
      - src/pca2vae/experiments/results.py
      - src/pca2vae/plots
      - src/pca2vae/paper
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/people.yaml:
      - conf/study/learning_curve.yaml:
    outs:
      - outputs/studies/learning_curve.csv: {cache: false}
      - outputs/studies/learning_curve.png: {cache: false}

  matched:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.matched
    deps:
      - outputs/studies/fits/seeds
      - outputs/studies/fits/matched
      - src/pca2vae/plots
      - src/pca2vae/paper
    params:
      - conf/grids.yaml: [seeds, matched]
    outs:
      - outputs/studies/matched.csv: {cache: false}

  joint:
    wdir: ../..
    cmd: python pipelines/stage.py paper.studies.joint
    deps:
      - outputs/studies/fits/joint
      - outputs/studies/seeds.csv
      - outputs/studies/readings.csv
      - src/pca2vae/plots
      - src/pca2vae/paper
    outs:
      - outputs/studies/joint.csv: {cache: false}
      - outputs/studies/joint.png: {cache: false}
