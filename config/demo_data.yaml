# Makes the events in resources/demo; `make demo-data` runs it. Needs Delphes, and two core-hours.
name: demo_data

samples:
  qcd_inclusive:
    role: background
    simulate: {card: qcd.cmnd, events: 170000}
    slim: {mass_range: [2900, 4100]}
  qcd_window:
    role: extra_background
    simulate: {card: qcd_window.cmnd, events: 150000, mass_range: [3100, 3900]}
    slim: {mass_range: [3300, 3700], events: 16400}
  lhco_2prong:
    role: signal
    simulate: {card: lhco_2prong.cmnd, events: 5000, shard_events: 2500}
    slim: {events: 2400}
  lhco_3prong:
    role: signal
    simulate: {card: lhco_3prong.cmnd, events: 5000, shard_events: 2500}
    slim: {events: 2400}
  hidden_signal:
    role: signal
    simulate: {card: lhco_3prong.cmnd, events: 5000, shard_events: 2500}
    slim: {mass_range: [2900, 4100], events: 200}
  x_yy_4q:
    role: signal
    simulate: {card: x_yy_4q.cmnd, events: 5000, shard_events: 2500}
    slim: {events: 2400}
  wkk_3w:
    role: signal
    simulate: {card: wkk_3w.cmnd, events: 5000, shard_events: 2500}
    slim: {events: 2400}
  zp_tztz:
    role: signal
    simulate: {card: zp_tztz.cmnd, events: 5000, shard_events: 2500}
    slim: {events: 2400}
  zp:
    role: signal
    grid: [3300, 3700]
    simulate:
      card: zp_tztz.cmnd
      events: 2500
      pythia: ["PhaseSpace:mHatMin = {mass - 10}", "PhaseSpace:mHatMax = {mass + 10}"]
    slim: {}
  gkk_4t:
    role: signal
    simulate: {card: gkk_4t.cmnd, events: 5000, shard_events: 2500}
    slim: {events: 2400}

dilepton:
  samples:
    ttbar_0:
      role: background
      process: ttbar
      simulate:
        card: dl_ttbar.cmnd
        events: 110000
        pythia: ["PhaseSpace:pTHatMin = 0", "PhaseSpace:pTHatMax = 100"]
    ttbar_100:
      role: background
      process: ttbar
      simulate:
        card: dl_ttbar.cmnd
        events: 100000
        pythia: ["PhaseSpace:pTHatMin = 100", "PhaseSpace:pTHatMax = 200"]
    ttbar_200:
      role: background
      process: ttbar
      simulate:
        card: dl_ttbar.cmnd
        events: 200000
        pythia: ["PhaseSpace:pTHatMin = 200", "PhaseSpace:pTHatMax = 400"]
    ttbar_400:
      role: background
      process: ttbar
      simulate:
        card: dl_ttbar.cmnd
        events: 100000
        pythia: ["PhaseSpace:pTHatMin = 400"]
    zjets_150:
      role: background
      process: zjets
      simulate:
        card: dl_zjets.cmnd
        events: 100000
        pythia: ["PhaseSpace:pTHatMin = 150", "PhaseSpace:pTHatMax = 250"]
    zjets_250:
      role: background
      process: zjets
      simulate:
        card: dl_zjets.cmnd
        events: 120000
        pythia: ["PhaseSpace:pTHatMin = 250", "PhaseSpace:pTHatMax = 500"]
    zjets_500:
      role: background
      process: zjets
      simulate:
        card: dl_zjets.cmnd
        events: 60000
        pythia: ["PhaseSpace:pTHatMin = 500"]
    ww:
      role: background
      process: diboson
      simulate:
        card: dl_ww.cmnd
        events: 10000
        pythia: ["PhaseSpace:pTHatMin = 150"]
    wz:
      role: background
      process: diboson
      simulate:
        card: dl_wz.cmnd
        events: 30000
        pythia: ["PhaseSpace:pTHatMin = 150"]
    zz:
      role: background
      process: diboson
      simulate:
        card: dl_zz.cmnd
        events: 20000
        pythia: ["PhaseSpace:pTHatMin = 150"]
    hq_1000: {role: signal, simulate: {card: dl_vlq1000.cmnd, events: 70000}}
    hq_1400: {role: signal, simulate: {card: dl_vlq1400.cmnd, events: 80000}}
    fcnc: {role: signal, simulate: {card: dl_fcnc_proxy.cmnd, events: 50000}}
    rs: {role: signal, simulate: {card: dl_radion.cmnd, events: 50000}}
    2hdm: {role: signal, simulate: {card: dl_tth.cmnd, events: 50000}}
    lrsm: {role: signal, simulate: {card: dl_wr.cmnd, events: 20000}}
