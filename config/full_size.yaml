# The dijet paper's study at its own B = 120,000, on our simulation. It needs Delphes.
# docs/papers.md gives its cost. The target `simulate` generates the events alone.
name: full_size

samples:
  lhco_2prong:
    role: signal
    simulate: {card: lhco_2prong.cmnd, events: 30000, shard_events: 5000}
    label: LHCO 2-prong
  lhco_3prong:
    role: signal
    simulate: {card: lhco_3prong.cmnd, events: 30000, shard_events: 5000}
    label: LHCO 3-prong
  x_yy_4q:
    role: signal
    simulate: {card: x_yy_4q.cmnd, events: 30000, shard_events: 5000}
    label: $X \to YY^\prime \to 4q$
  wkk_3w:
    role: signal
    simulate: {card: wkk_3w.cmnd, events: 30000, shard_events: 5000}
    label: $W_{KK} \to WR \to 3W$
  zp_tztz:
    role: signal
    simulate: {card: zp_tztz.cmnd, events: 30000, shard_events: 5000}
    label: $Z^\prime \to T^\prime T^\prime \to tZtZ$
  gkk_4t:
    role: signal
    simulate: {card: gkk_4t.cmnd, events: 30000, shard_events: 5000}
    label: $G_{KK} \to HH \to 4t$
  # About 11.4% of the generated events are in the signal region, and `weak` needs 736,000.
  qcd:
    role: background
    simulate: {card: qcd_window.cmnd, events: 6600000, mass_range: [3100, 3900]}

weak:
  data_events: 120000
  template_events: 276000
  test_background_events: 340000
  test_signal_events: 10000
  templates: [iad, cwola, supervised]
  feature_sets: [baseline, subjettiness, efp, combined, random]
  injections: adaptive
  targets: [5]
  repeats: 3
  redraw_background: true
