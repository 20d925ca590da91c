# The audit of the paper. Each fit_ stage is a Hydra job with a file of conf/study/ on top.
# fit_seeds spells the job out, and `<<: *fit` copies it for the others. Git holds their results,
# from which the last stage draws every table and figure.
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

  # The stages that copy this one also measure their models, which git does not hold.
  fit_linear: &fit_and_measure
    <<: *fit
    matrix:
      study: [linear]
      measure: [linear]
      experiment: ${linear.experiment}
      model: ${linear.model}
    cmd:
      - >-
        python pipelines/stage.py job data.fetched=data/olivetti.safetensors
        study=${item.study} experiment=${item.experiment} model=${item.model}
        hydra.run.dir=outputs/studies/fits/${item.study}/${item.experiment}/${item.model}
      - >-
        python pipelines/stage.py paper.studies.fitting.${item.measure}
        outputs/studies/fits/${item.study}/${item.experiment}/${item.model}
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
      - src/pca2vae/models/vae.py
      - src/pca2vae/paper/studies/fitting/__init__.py
      - src/pca2vae/paper/studies/fitting/${item.measure}.py

  fit_generation:
    <<: *fit_and_measure
    matrix:
      study: [generation]
      measure: [generation]
      experiment: ${generation.experiment}
      model: ${generation.model}

  fit_diffusion:
    <<: *fit_and_measure
    matrix:
      study: [diffusion]
      measure: [generation]
      experiment: ${diffusion.experiment}
      model: ${diffusion.model}

  fit_variants:
    <<: *fit
    matrix: {study: [variants], experiment: "${variants.experiment}", model: "${variants.model}"}

  fit_matched:
    <<: *fit
    matrix: {study: [matched], experiment: "${matched.experiment}", model: "${matched.model}"}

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
    <<: *fit_and_measure
    matrix:
      study: [variants]
      measure: [best]
      experiment: [photos]
      k: ${variants_best.k}
      model: ${variants_best.model}
    cmd:
      - >-
        python pipelines/stage.py job data.fetched=data/olivetti.safetensors
        study=${item.study} experiment=${item.experiment} model=${item.model} k=${item.k}
        "seed=[0,1]" save_models=true most_train=40
        hydra.run.dir=outputs/studies/fits/variants_best/${item.k}/${item.model}
      - >-
        python pipelines/stage.py paper.studies.fitting.best
        outputs/studies/fits/variants_best/${item.k}/${item.model}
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
    cmd: python pipelines/stage.py paper.studies.fitting.joint_search data.fetched=data/olivetti.safetensors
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
      - src/pca2vae/paper/studies/fitting/__init__.py
      - src/pca2vae/paper/studies/fitting/joint_search.py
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

  fit_learning_curve:
    wdir: ../..
    desc: Fit PCA to ever more people, and score it on unseen ones.
    cmd: python pipelines/stage.py paper.studies.fitting.learning_curve data.fetched=data/olivetti.safetensors
    deps:
      - data/olivetti.safetensors
      - constraints.txt
      - src/pca2vae/data
      - src/pca2vae/models/common
      - src/pca2vae/models/pca.py
      - src/pca2vae/metrics/scaled_model.py
      - src/pca2vae/experiments/prepare.py
      - src/pca2vae/experiments/results.py
      - src/pca2vae/paper/studies/fitting/__init__.py
      - src/pca2vae/paper/studies/fitting/learning_curve.py
    params:
      - conf/config.yaml:
      - conf/data/olivetti.yaml:
      - conf/experiment/people.yaml:
      - conf/study/learning_curve.yaml:
    outs:
      - outputs/studies/fits/learning_curve: {cache: false}

  report:
    wdir: ../..
    desc: Draw the tables and figures. `make redraw` runs this stage alone.
    cmd: python pipelines/stage.py paper.studies.report
    deps:
      - outputs/studies/fits
      - src/pca2vae/plots
      - src/pca2vae/report
      - src/pca2vae/paper
    params:
      - conf/grids.yaml:
    outs:
      - outputs/studies/seeds.csv: {cache: false}
      - outputs/studies/readings.csv: {cache: false}
      - outputs/studies/verdicts.csv: {cache: false}
      - outputs/studies/claims.csv: {cache: false}
      - outputs/studies/joint.csv: {cache: false}
      - outputs/studies/held_out.csv: {cache: false}
      - outputs/studies/matched.csv: {cache: false}
      - outputs/studies/variants.csv: {cache: false}
      - outputs/studies/best.csv: {cache: false}
      - outputs/studies/people.csv: {cache: false}
      - outputs/studies/learning_curve.csv: {cache: false}
      - outputs/studies/generation.csv: {cache: false}
      - outputs/studies/thesis.csv: {cache: false}
      - outputs/studies/sharpness.csv: {cache: false}
      - outputs/studies/beta.csv: {cache: false}
      - outputs/studies/linear.csv: {cache: false}
      - outputs/studies/seeds.png: {cache: false}
      - outputs/studies/readings.png: {cache: false}
      - outputs/studies/verdicts.png: {cache: false}
      - outputs/studies/joint.png: {cache: false}
      - outputs/studies/held_out.png: {cache: false}
      - outputs/studies/latent_quality.png: {cache: false}
      - outputs/studies/variants.png: {cache: false}
      - outputs/studies/learning_curve.png: {cache: false}
      - outputs/studies/generation.png: {cache: false}
      - outputs/studies/samples.png: {cache: false}
      - outputs/studies/nearest.png: {cache: false}
      - outputs/studies/sharpness.png: {cache: false}
      - outputs/studies/interpolations.png: {cache: false}
      - outputs/studies/plane.png: {cache: false}
      - outputs/studies/beta.png: {cache: false}
      - outputs/studies/linear.png: {cache: false}
