# The dijet paper at full size, on its public data. The defaults are the paper's sizes and recipe.
name: paper_dijet

# downloads: {local_copies: [path/to/my/zenodo/files]}

samples:
  qcd: {role: background, public: events_anomalydetection_v2.h5}
  qcd_extra:
    role: extra_background
    public: events_anomalydetection_qcd_extra_inneronly_4vecs_and_features.h5
  lhco_2prong:
    role: signal
    public: events_anomalydetection_v2.h5
    label: LHCO 2-prong
    prongs: 2+2
    masses: $m_Y$ = 100 GeV, $m_X$ = 500 GeV
  lhco_3prong:
    role: signal
    public: events_anomalydetection_Z_XY_qqq.h5
    label: LHCO 3-prong
    prongs: 3+3
    masses: $m_Y$ = 100 GeV, $m_X$ = 500 GeV
  x_yy_4q:
    role: signal
    public: XtoYYprime.tar.gz
    label: $X \to YY^\prime \to 4q$
    prongs: 2+2
    masses: $m_Y$ = 100 GeV, $m_{Y^\prime}$ = 500 GeV
  wkk_3w:
    role: signal
    public: XtoWRto3W.tar.gz
    label: $W_{KK} \to WR \to 3W$
    prongs: 2+4
    masses: $m_R$ = 500 GeV
  zp_tztz:
    role: signal
    public: ZpToTpTp.tar.gz
    label: $Z^\prime \to T^\prime T^\prime \to tZtZ$
    prongs: 5+5
    masses: $m_{T^\prime}$ = 400 GeV
  gkk_4t:
    role: signal
    public: YtoHHto4T.tar.gz
    label: $G_{KK} \to HH \to 4t$
    prongs: 6+6
    masses: $m_H$ = 400 GeV
    injections: [0, 20, 40, 60, 80, 100, 150, 200, 300, 500, 750, 1000]

weak:
  templates: [iad, cwola, supervised]
  redraw_background: false  # as in the paper
  feature_sets: [baseline, subjettiness, efp, combined, random]
  appendix: {feature_sets: [random_efp, efp7, tau2], signals: [lhco_2prong, gkk_4t]}
  injections: [0, 50, 100, 150, 200, 250, 300, 400, 500, 600, 750, 1000]
