# The demo: both studies and a blind search, on the small simulated samples in resources/demo.
# README.md beside this file explains every key.
name: demo
seed: 0

samples:
  qcd: {role: background, files: resources/demo/dijet/qcd_inclusive.root}
  qcd_extra: {role: extra_background, files: resources/demo/dijet/qcd_window.root}
  lhco_2prong:
    role: signal
    files: resources/demo/dijet/lhco_2prong.root
    label: LHCO 2-prong
    prongs: 2+2
    masses: $m_Y$ = 100 GeV, $m_X$ = 500 GeV
  lhco_3prong:
    role: signal
    files: resources/demo/dijet/lhco_3prong.root
    label: LHCO 3-prong
    prongs: 3+3
    masses: $m_Y$ = 100 GeV, $m_X$ = 500 GeV
  x_yy_4q:
    role: signal
    files: resources/demo/dijet/x_yy_4q.root
    label: $X \to YY^\prime \to 4q$
    prongs: 2+2
    masses: $m_Y$ = 100 GeV, $m_{Y^\prime}$ = 500 GeV
  wkk_3w:
    role: signal
    files: resources/demo/dijet/wkk_3w.root
    label: $W_{KK} \to WR \to 3W$
    prongs: 2+4
    masses: $m_R$ = 500 GeV
  zp_tztz:
    role: signal
    files: resources/demo/dijet/zp_tztz.root
    label: $Z^\prime \to T^\prime T^\prime \to tZtZ$
    prongs: 5+5
    masses: $m_{T^\prime}$ = 400 GeV
    mass: 3500
    generated_events: 3938  # the file has 2400 of the 3047 that pass the trigger, out of 5000
  zp:  # the same model at two further masses, for limits and reach
    role: signal
    model: zp_tztz
    grid: [3300, 3700]
    files: resources/demo/dijet/zp_{mass}.root
    generated_events: 2500
    label: $Z^\prime \to T^\prime T^\prime \to tZtZ$
  gkk_4t:
    role: signal
    files: resources/demo/dijet/gkk_4t.root
    label: $G_{KK} \to HH \to 4t$
    prongs: 6+6
    masses: $m_H$ = 400 GeV
    injections: [0, 15, 30, 60, 160]

weak:
  data_events: 8000
  template_events: 8000
  test_background_events: 8000
  test_signal_events: 1000
  signals: [lhco_3prong, wkk_3w, gkk_4t]
  templates: [iad, cwola]
  feature_sets: [baseline, subjettiness, efp, combined, random]
  appendix: {feature_sets: [random_efp, efp7, tau2], signals: [gkk_4t]}
  injections: [0, 50, 100, 170, 300]
  repeats: 3
  members: 10

comparison:
  feature_sets: [subjettiness]
  models: 2
  detectors:
    hbos: {scan: {n_bins: [10]}}
    iforest: {scan: {n_estimators: [100]}}
    autoencoder: {scan: {latent_dim: [4]}, trials: 0, options: {max_epochs: 40}}
    deep_svdd: {scan: {latent_dim: [4]}, trials: 0, options: {max_epochs: 40}}

# The search is not told what was mixed into the QCD, nor at what mass.
search:
  samples: [qcd]
  injection: {signal: zp_tztz, events: 250}
  centers: [3300, 3500, 3700]

limits:
  signals: [zp_tztz]
  luminosity_fb: 16  # the QCD is from 170,000 generated events of 10.7 pb
  injections: 8
  uncertainties: {luminosity: 0.02, jet_energy_scale: 0.01, jet_mass_scale: 0.02}

reach: {repeats: 2, hypotheses: 1, targets: [5]}

dilepton:
  samples:
    background: {role: background, files: resources/demo/dilepton/background.parquet, gen_xsec: per_event}
    hq_1000: {role: signal, files: resources/demo/dilepton/hq_1000.parquet, label: HQ 1.0 TeV}
    hq_1400: {role: signal, files: resources/demo/dilepton/hq_1400.parquet, label: HQ 1.4 TeV}
    fcnc: {role: signal, files: resources/demo/dilepton/fcnc.parquet, label: FCNC (stand-in)}
    rs: {role: signal, files: resources/demo/dilepton/rs.parquet, label: RS}
    2hdm: {role: signal, files: resources/demo/dilepton/2hdm.parquet, label: 2HDM}
    lrsm: {role: signal, files: resources/demo/dilepton/lrsm.parquet, label: LRSM}
  models: 3
  detectors:
    hbos: {scan: {n_bins: [1, 2, 4, 8, 16, 31]}}
    iforest: {scan: {n_estimators: [25, 50, 100, 200]}}
    autoencoder: &deep
      scan: {latent_dim: [2, 8, 24]}
      trials: 4
      options: {max_epochs: 25}
      space: {layers: {from: 1, to: 2}, units: {from: 32, to: 96, step: 8}}
    deep_svdd: *deep
  test: {pseudo_experiments: 10}
