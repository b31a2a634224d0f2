# The dijet paper's study at B = 50,000 on our own simulation, and the sensitive recipe beside it.
# It needs Delphes. The sensitive recipe was developed on other background than this.
name: reproduction

samples:
  qcd_window:
    role: background
    simulate: {card: qcd_window.cmnd, events: 2310000, mass_range: [3100, 3900]}
  lhco_2prong:
    role: signal
    simulate: {card: lhco_2prong.cmnd, events: 10000}
    label: LHCO 2-prong
  lhco_3prong:
    role: signal
    simulate: {card: lhco_3prong.cmnd, events: 10000}
    label: LHCO 3-prong
  wkk_3w:
    role: signal
    simulate: {card: wkk_3w.cmnd, events: 10000}
    label: $W_{KK} \to WR \to 3W$
  gkk_4t:
    role: signal
    simulate: {card: gkk_4t.cmnd, events: 10000}
    label: $G_{KK} \to HH \to 4t$

  # Held out: the sensitive recipe was not developed on these four.
  x_yy_4q:
    role: signal
    simulate: {card: x_yy_4q.cmnd, events: 10000}
    label: $X \to YY^\prime \to 4q$
  zp_tztz:
    role: signal
    simulate: {card: zp_tztz.cmnd, events: 10000}
    label: $Z^\prime \to T^\prime T^\prime \to tZtZ$
  yy_250_250:
    role: signal
    simulate:
      card: x_yy_4q.cmnd
      events: 5000
      pythia:
        ["9000001:m0 = 250.", "9000001:mMin = 249.", "9000001:mMax = 251.",
         "9000002:m0 = 250.", "9000002:mMin = 249.", "9000002:mMax = 251."]
    label: $X \to YY$, 250 GeV
  wkk_3w_r300:
    role: signal
    simulate:
      card: wkk_3w.cmnd
      events: 5000
      pythia: ["9000001:m0 = 300.", "9000001:mMin = 299.", "9000001:mMax = 301."]
    label: $W_{KK} \to WR$, 300 GeV

feature_sets:
  limit: {label: Combined (3 members), members: 3, columns: [mj1, delta_mj, tau_*, efp_*]}
  sensitive:
    label: Random, sensitive recipe
    recipe: sensitive
    members: 100
    columns: [mj1, delta_mj]
    draw: [{count: 10, from: tau_*}, {count: 10, from: efp_*}]

weak:
  data_events: 50000
  template_events: 112000
  test_background_events: 100000
  test_signal_events: 2000
  signals: [lhco_2prong, lhco_3prong, x_yy_4q, wkk_3w, zp_tztz, gkk_4t]
  targets: [5]
  repeats: 5
  redraw_background: false  # as in the paper
  feature_sets: [baseline, subjettiness, efp, combined, random]
  # The injections around 5 sigma.
  grids:
    lhco_2prong:
      baseline: {iad: [160, 200, 250], cwola: [200, 250, 320]}
      subjettiness: {iad: [160, 200], cwola: [125, 200]}
      efp: {iad: [100, 125], cwola: [100, 125]}
      combined: {iad: [125, 160], cwola: [125, 160]}
      random: {iad: [100, 125, 160], cwola: [100, 125, 200]}
      limit: {supervised: true, repeats: 1}
    lhco_3prong:
      baseline: {iad: [320, 500], cwola: [320, 500]}
      subjettiness: {iad: [200, 320], cwola: [160, 250]}
      efp: {iad: [125, 200], cwola: [125, 160]}
      combined: {iad: [160, 200], cwola: [160, 200]}
      random: {iad: [125, 160, 200], cwola: [125, 200]}
      limit: {supervised: true, repeats: 1}
    x_yy_4q:
      baseline: {iad: [320, 400], cwola: [320, 400, 500]}
      subjettiness: {iad: [250, 320], cwola: [250, 400]}
      efp: {iad: [160, 200], cwola: [160, 200]}
      combined: {iad: [200, 250], cwola: [200, 320], repeats: 10}
      random: {iad: [160, 200, 250], cwola: [160, 200, 250]}
      sensitive: {iad: [100, 125, 160, 200, 250], cwola: [125, 160, 200, 320], interpolated: [125, 160], repeats: 10}
      limit: {supervised: true, repeats: 1}
    wkk_3w:
      baseline: {iad: [250, 320, 400], cwola: [250, 320, 400]}
      subjettiness: {iad: [125, 160], cwola: [160, 200]}
      efp: {iad: [125, 160], cwola: [160, 200]}
      combined: {iad: [125, 160], cwola: [160, 200]}
      random: {iad: [125, 160], cwola: [125, 200]}
      limit: {supervised: true, repeats: 1}
    zp_tztz:
      baseline: {iad: [200, 250], cwola: [250, 320]}
      subjettiness: {iad: [80, 100, 160], cwola: [125, 200]}
      efp: {iad: [160, 200], cwola: [160, 200]}
      combined: {iad: [100, 160], cwola: [125, 160, 200], repeats: 10}
      random: {iad: [100, 160], cwola: [100, 160, 200]}
      sensitive: {iad: [63, 80, 100, 160], cwola: [100, 125, 160, 200], interpolated: [100, 125], repeats: 10}
      limit: {supervised: true, repeats: 1}
    gkk_4t:
      baseline: {iad: [100, 125, 160], cwola: [100, 125, 200]}
      subjettiness: {iad: [50, 63, 80], cwola: [80, 100, 125]}
      efp: {iad: [125, 160], cwola: [125, 200]}
      combined: {iad: [63, 80], cwola: [100, 125]}
      random: {iad: [63, 80], cwola: [80, 100, 125]}
      limit: {supervised: true, repeats: 1}
    yy_250_250:
      combined: {iad: [160, 200], cwola: [200, 250], repeats: 10}
      random: {iad: [125, 200], cwola: [160, 250]}
      sensitive: {iad: [63, 80, 100, 125, 160, 200], cwola: [100, 125, 160, 200, 250], interpolated: [125, 160], repeats: 10}
      limit: {supervised: true, repeats: 1}
    wkk_3w_r300:
      combined: {iad: [125, 160, 200], cwola: [250, 320], repeats: 10}
      random: {iad: [125, 160, 200], cwola: [200, 320]}
      sensitive: {iad: [80, 100, 125, 160, 200], cwola: [125, 200, 250, 320], interpolated: [125, 160], repeats: 10}
      limit: {supervised: true, repeats: 1}
