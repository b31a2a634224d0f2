# The events of validation/search_reach.py, beside the demo's signals. It needs Delphes.
name: search_signals

samples:
  # Another shower than the one that the jet taggers are trained on.
  qcd_other_shower:
    role: background
    simulate:
      card: qcd.cmnd
      events: 40000
      shard_events: 5000
      pythia:
        - PhaseSpace:pTHatMin = 1150.
        - PhaseSpace:mHatMin = 2500.
        - TimeShower:alphaSvalue = 0.118
        - SpaceShower:alphaSvalue = 0.118
        - SpaceShower:dipoleRecoil = on
        - StringZ:aLund = 0.3

  # Signals that the search was developed on.
  quark_w:
    role: signal
    label: $q^* \to qW$
    simulate:
      card: excited_quark.cmnd
      events: 2500
      pythia: ["4000002:onIfAny = 24"]
  quark_gluon:
    role: signal
    label: $q^* \to qg$
    simulate:
      card: excited_quark.cmnd
      events: 5000
      pythia: ["4000002:onIfAny = 21"]
  top_pair:
    role: signal
    label: $X \to t\bar{t}$
    simulate:
      card: cascade.cmnd
      events: 2500
      pythia: ["5100039:addChannel = 1 1. 101 6 -6", "24:onMode = off", "24:onIfAny = 1 2 3 4"]
  dark_shower:
    role: signal
    label: Dark shower
    simulate: {card: dark_shower.cmnd, events: 2500}

  # Held-out signals.
  higgs_pair:
    role: signal
    label: $X \to HH \to 4b$
    simulate:
      card: cascade.cmnd
      events: 1500
      pythia:
        - 5100039:m0 = 3800.
        - 5100039:addChannel = 1 1. 101 25 25
        - 25:onMode = off
        - 25:onIfMatch = 5 -5
  top_bottom:
    role: signal
    label: $W^\prime \to tb$
    simulate:
      card: cascade.cmnd
      events: 9000
      shard_events: 3000
      pythia:
        - ExtraDimensionsG*:ffbar2G* = off
        - NewGaugeBoson:ffbar2Wprime = on
        - 34:m0 = 3600.
        - 34:mMin = 3300.
        - 34:onMode = off
        - 34:onIfAny = 6
        - 24:onMode = off
        - 24:onIfAny = 1 2 3 4
  four_b_light:
    role: signal
    label: $X \to Y(4b)\,Y^\prime(qq)$
    simulate:
      card: cascade.cmnd
      events: 1500
      pythia:
        - 5100039:m0 = 3300.
        - 5100039:addChannel = 1 1. 101 9000001 9000002
        - 9000001:all = Y1 void 1 0 0 250. 0.01 249. 251. 0.
        - 9000002:all = Y2 void 1 0 0 60. 0.01 59. 61. 0.
        - 9000003:all = A1 void 1 0 0 70. 0.01 69. 71. 0.
        - 9000001:oneChannel = 1 1. 100 9000003 9000003
        - 9000003:oneChannel = 1 1. 100 5 -5
  quark_three_gluons:
    role: signal
    label: $q^* \to qY(ggg)$
    simulate:
      card: excited_quark.cmnd
      events: 3000
      pythia:
        - 4000002:m0 = 4000.
        - 9000001:new = Y void 1 0 0 300. 0.01 299. 301. 0.
        - 9000001:isResonance = on
        - 9000001:oneChannel = 1 1. 100 21 21 21
        - 4000002:addChannel = 1 1. 101 2 9000001
  dark_shower_heavy_flavour:
    role: signal
    label: Dark shower to $b$ and $\tau$
    simulate:
      card: dark_shower.cmnd
      events: 7500
      shard_events: 2500
      pythia:
        - 4900023:m0 = 3700.
        - HiddenValley:Lambda = 40.
        - HiddenValley:pTminFSR = 44.
        - 4900101:m0 = 25.
        - 4900111:m0 = 50.
        - 4900211:m0 = 50.
        - 4900111:oneChannel = 1 1. 91 5 -5
        - 4900211:oneChannel = 1 0.7 91 5 -5
        - 4900211:addChannel = 1 0.3 0 15 -15
