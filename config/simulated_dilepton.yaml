# The semi-supervised study on all of our simulated dilepton events, as docs/papers.md reports it.
name: simulated_dilepton

dilepton:
  samples:
    background: {role: background, files: resources/demo/dilepton/background.parquet, gen_xsec: per_event}
    hq_1000: {role: signal, files: resources/demo/dilepton/hq_1000.parquet, label: HQ 1.0 TeV}
    hq_1400: {role: signal, files: resources/demo/dilepton/hq_1400.parquet, label: HQ 1.4 TeV}
    fcnc: {role: signal, files: resources/demo/dilepton/fcnc.parquet, label: FCNC (stand-in)}
    rs: {role: signal, files: resources/demo/dilepton/rs.parquet, label: RS}
    2hdm: {role: signal, files: resources/demo/dilepton/2hdm.parquet, label: 2HDM}
    lrsm: {role: signal, files: resources/demo/dilepton/lrsm.parquet, label: LRSM}
  models: 10
  detectors:
    hbos: {scan: {n_bins: [1, 2, 4, 8, 12, 16, 24, 31]}}
    iforest: {}
    autoencoder: &deep
      scan: {latent_dim: [1, 2, 4, 8, 12, 16, 24, 31]}
      trials: 20
      procedure: paper
      # Each model has 2,000 events, so the largest networks of the paper's space are left out.
      options: {max_epochs: 120, patience: 10}
      space: {layers: {from: 1, to: 3}, units: {from: 8, to: 128, step: 8}}
    deep_svdd: *deep
  test: {pseudo_experiments: 0}  # validation/detectors.py runs many
