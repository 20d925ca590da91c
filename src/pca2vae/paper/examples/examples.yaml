# The inputs of Tharwat and Eid's worked examples, and the values that they print, as text,
# since the number of digits matters. Samples are columns, and weights are (outputs, inputs).
pca-2d:
  section: "3.9.1"
  inputs:
    X: [[1, 1, 2, 0, 5, 4, 5, 3], [3, 2, 3, 3, 4, 5, 5, 4]]
  printed:
    mean: ["2.63", "3.63"]
    centered:
      - ["-1.63", "-1.63", "-0.63", "-2.63", "2.38", "1.38", "2.38", "0.38"]
      - ["-0.63", "-1.63", "-0.63", "-0.63", "0.38", "1.38", "1.38", "0.38"]
    covariance:
      - ["3.71", "1.70"]
      - ["1.70", "1.13"]
    eigenvalue_matrix:
      - ["0.28", "0.00"]
      - ["0.00", "4.54"]
    eigenvectors:
      - ["0.45", "-0.90"]
      - ["-0.90", "-0.45"]
    explained_percent_v2: "94.19"
    explained_percent_v1: "5.81"
    projection_v1: ["-0.16", "0.73", "0.28", "-0.61", "0.72", "-0.62", "-0.18", "-0.17"]
    projection_v2: ["1.73", "2.18", "0.84", "2.63", "-2.29", "-1.84", "-2.74", "-0.50"]
    reconstruction_v1:
      - ["2.55", "2.95", "2.75", "2.35", "2.95", "2.35", "2.55", "2.55"]
      - ["3.77", "2.97", "3.37", "4.17", "2.98", "4.18", "3.78", "3.78"]
    reconstruction_v2:
      - ["1.07", "0.67", "1.88", "0.27", "4.68", "4.28", "5.08", "3.08"]
      - ["2.85", "2.66", "3.25", "2.46", "4.65", "4.45", "4.84", "3.85"]
    residual_v1:
      - ["-1.55", "-1.95", "-0.75", "-2.35", "2.05", "1.65", "2.45", "0.45"]
      - ["-0.77", "-0.97", "-0.37", "-1.17", "1.02", "0.82", "1.22", "0.22"]
    residual_v2:
      - ["-0.07", "0.33", "0.12", "-0.27", "0.32", "-0.28", "-0.08", "-0.08"]
      - ["0.15", "-0.66", "-0.25", "0.54", "-0.65", "0.55", "0.16", "0.15"]
    sse_first_sample_v2: "0.03"
    sse_first_sample_v1: "3.00"
    sse_total_v2: "1.98"
    sse_total_v1: "31.77"
pca-4d:
  section: "3.9.2"
  inputs:
    X: [[1, 1, 2, 0, 7, 6, 7, 8], [2, 2, 2, 2, 2, 2, 2, 2], [5, 6, 5, 9, 1, 2, 1, 4], [3, 2, 3, 3, 4, 5, 5, 4]]
  printed:
    covariance:
      - ["10.86", "0.00", "-7.57", "2.86"]
      - ["0.00", "0.00", "0.00", "0.00"]
      - ["-7.57", "0.00", "7.55", "-2.23"]
      - ["2.86", "0.00", "-2.23", "1.13"]
    eigenvalue_matrix:
      - ["17.75", "0.00", "0.00", "0.00"]
      - ["0.00", "1.46", "0.00", "0.00"]
      - ["0.00", "0.00", "0.33", "0.00"]
      - ["0.00", "0.00", "0.00", "0.00"]
    eigenvectors:
      - ["0.76", "0.62", "-0.20", "0.00"]
      - ["0.00", "0.00", "0.00", "1.00"]
      - ["-0.61", "0.79", "0.10", "0.00"]
      - ["0.21", "0.05", "0.98", "0.00"]
    explained_percent_v1: "90.84"
    explained_percent_v1_to_v3: "100"
    sse_total_v1: "12.53"
    sse_total_v2: "126.54"
    sse_total_v3: "134.43"
    sse_total_v4: "136.75"
    projection_v1: ["-2.95", "-3.78", "-2.19", "-6.16", "4.28", "3.12", "4.49", "3.20"]
    projection_v2: ["-1.20", "-0.46", "-0.58", "1.32", "-0.58", "-0.39", "-0.54", "2.39"]
    projection_v3: ["0.06", "-0.82", "-0.14", "0.64", "-0.52", "0.75", "0.45", "-0.43"]
    projection_v4: ["0.00", "0.00", "0.00", "0.00", "0.00", "0.00", "0.00", "0.00"]
ae:
  section: "4.4"
  inputs:
    x: [1.0, 3.0]
    weights:
      W1: [[0.3, 0.4]]
      b1: [0.1]
      W2: [[0.5]]
      b2: [0.2]
      W3: [[0.6]]
      b3: [0.3]
      W4: [[0.7], [0.8]]
      b4: [0.4, 0.5]
    learning_rate: 0.01
  printed:
    z1: "1.6"
    a1: "0.9217"
    latent: "0.6609"
    z3: "0.6965"
    a3: "0.6029"
    x_hat: ["0.8220", "0.9823"]
    residual: ["0.1780", "2.0177"]
    loss: "2.0514"
    grad_z4: ["-0.1780", "-2.0177"]
    grad_W4: ["-0.1073", "-1.2165"]
    grad_b4: ["-0.1780", "-0.1780"]
    grad_a3: "-1.7388"
    tanh_prime_z3: "0.6365"
    grad_z3: "-1.1065"
    grad_W3: "-0.7310"
    grad_b3: "-1.1065"
    new_W4: ["0.7011", "0.8122"]
    new_b4: ["0.4018", "0.5202"]
    new_W3: "0.6073"
    new_b3: "0.3111"
    new_W2: "0.5061"
    new_b2: "0.2066"
    new_W1: ["0.3005", "0.4015"]
    new_b1: "0.1005"
vae:
  section: "5.6"
  inputs:
    x: [1.0, 3.0]
    weights:
      W1_mu: [[0.3, 0.4]]
      b1_mu: [0.1]
      W2_mu: [[0.5]]
      b2_mu: [0.2]
      W1_logvar: [[0.25, 0.35]]
      b1_logvar: [0.15]
      W2_logvar: [[0.45]]
      b2_logvar: [0.25]
      W3: [[0.6]]
      b3: [0.3]
      W4: [[0.7], [0.8]]
      b4: [0.4, 0.5]
    epsilon: 0.5
    beta: 1.0
    learning_rate: 0.01
  printed:
    z1_mu: "1.6"
    a1_mu: "0.9217"
    z1_logvar: "1.45"
    a1_logvar: "0.8957"
    mu: "0.6609"
    logvar: "0.6531"
    variance: "1.9215"
    sigma: "1.3862"
    latent: "1.3540"
    z3: "1.1124"
    a3: "0.8046"
    x_hat: ["0.9632", "1.1437"]
    residual: ["0.0368", "1.8563"]
    loss_recon: "1.7236"
    loss_kl: "0.3526"
    loss_total: "2.0762"
    grad_z4: ["-0.0368", "-1.8563"]
    grad_W4: ["-0.0296", "-1.4936"]
    grad_b4: ["-0.0368", "-1.8563"]
    grad_z3: "-0.5328"
    grad_latent: "-0.3197"
    grad_W3: "-0.7214"
    grad_b3: "-0.5328"
    grad_kl_mu: "0.6609"
    grad_mu: "0.3412"
    grad_kl_sigma: "0.6649"
    grad_sigma: "0.5050"
    dsigma_dlogvar: "0.6931"
    grad_logvar: "0.3500"
    grad_W2_mu: "0.3145"
    grad_b2_mu: "0.3412"
    grad_a1_mu: "0.1706"
    grad_z1_mu: "0.0257"
    grad_W2_logvar: "0.3135"
    grad_b2_logvar: "0.3500"
    grad_a1_logvar: "0.1575"
    grad_z1_logvar: "0.0311"
    grad_W1_mu: ["0.0257", "0.0771"]
    grad_b1_mu: "0.0257"
    grad_W1_logvar: ["0.0311", "0.0933"]
    grad_b1_logvar: "0.0311"
    new_W4: ["0.7003", "0.8149"]
    new_b4: ["0.4004", "0.5186"]
    new_W3: "0.6072"
    new_b3: "0.3053"

# The paper derives the following without numbers, so the inputs are ours.
variance:
  section: "3.3, on the data of section 3.9.1"
  inputs:
    X: [[1, 1, 2, 0, 5, 4, 5, 3], [3, 2, 3, 3, 4, 5, 5, 4]]
  printed: {}
elbo:
  section: "5.2, for p(z) = N(0, 1), p(x|z) = N(w z, 1) and q(z|x) = N(mu, sigma^2)"
  inputs: {x: 3.0, w: 2.0, mu: 1.0, sigma: 0.5}
  printed: {}
parameters:
  section: "7.3, for the widths of the layers in sections 4.4 and 6"
  inputs:
    example_ae: [2, 1, 1, 1, 2]
    faces_ae: [2500, 512, 256, 128, 10, 128, 256, 512, 2500]
  printed:
    example_ae: "11"
