# The events that validation/search_simulation.py searches. It needs Delphes.
name: simulated_dijet

samples:
  qcd: {role: background, simulate: {card: qcd.cmnd, events: 600000}}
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
  x_yy_4q:
    role: signal
    simulate: {card: x_yy_4q.cmnd, events: 10000}
    label: $X \to YY^\prime \to 4q$
  zp_tztz:
    role: signal
    simulate: {card: zp_tztz.cmnd, events: 10000}
    label: $Z^\prime \to T^\prime T^\prime \to tZtZ$

  # Other masses, to test the scan.
  lhco_2prong_3200:
    role: signal
    simulate: {card: lhco_2prong.cmnd, events: 2500, pythia: ["34:m0 = 3200."]}
  wkk_3w_3100:
    role: signal
    simulate:
      card: wkk_3w.cmnd
      events: 2500
      pythia: ["34:m0 = 3100.", "34:mMin = 3000.", "34:mMax = 3200."]
  gkk_4t_3400:
    role: signal
    simulate:
      card: gkk_4t.cmnd
      events: 2500
      pythia: ["5100039:m0 = 3400.", "5100039:mMin = 3300.", "5100039:mMax = 3500."]
