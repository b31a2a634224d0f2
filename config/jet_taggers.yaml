# The simulation on which `make jet-taggers` trains the search's jet taggers. It needs Delphes.
# The signals with one label are one class of jets. Both jets of an event are of that class.
name: jet_taggers

features: {efp_degree: 5}

samples:
  qcd_1:
    role: background
    simulate: {card: qcd.cmnd, events: 130000, seed: 901, mass_range: [2700, 13000]}
  qcd_2:
    role: background
    simulate: {card: qcd.cmnd, events: 130000, seed: 902, mass_range: [2700, 13000]}
  two_prongs:
    role: signal
    label: 2 prongs
    simulate:
      card: cascade.cmnd
      events: 4000
      pythia:
        - 5100039:addChannel = 1 1. 101 9000001 9000001
        - 9000001:oneChannel = 1 0.7 100 1 -1
        - 9000001:addChannel = 1 0.3 100 5 -5
  three_prongs:
    role: signal
    label: 3 prongs
    simulate:
      card: cascade.cmnd
      events: 4000
      pythia:
        - 5100039:addChannel = 1 1. 101 9000001 9000001
        - 9000001:oneChannel = 1 1. 100 2 1 1
  four_prongs:
    role: signal
    label: 4 prongs
    simulate:
      card: cascade.cmnd
      events: 4000
      pythia:
        - 5100039:addChannel = 1 1. 101 9000001 9000001
        - 9000001:oneChannel = 1 1. 100 9000003 9000004
        - 9000004:addChannel = 1 1. 100 5 -5
  many_prongs:
    role: signal
    label: 5 or 6 prongs
    simulate:
      card: cascade.cmnd
      events: 4000
      pythia:
        - 5100039:addChannel = 1 1. 101 9000001 9000001
        - 9000001:oneChannel = 1 1. 100 9000003 9000004
        - 9000003:oneChannel = 1 1. 100 2 1 1
        - 9000004:addChannel = 1 1. 100 2 1 1
  gluon_prongs:
    role: signal
    label: gluon prongs
    simulate:
      card: cascade.cmnd
      events: 4000
      pythia:
        - 5100039:addChannel = 1 1. 101 9000001 9000001
        - 9000001:oneChannel = 1 0.5 100 21 21
        - 9000001:addChannel = 1 0.5 100 9000003 9000003
        - 9000003:oneChannel = 1 1. 100 21 21
  leptons_and_photons:
    role: signal
    label: leptons or photons
    simulate:
      card: cascade.cmnd
      events: 3000
      pythia:
        - 5100039:addChannel = 1 1. 101 9000001 9000001
        - 9000001:oneChannel = 1 0.25 100 22 22
        - 9000001:addChannel = 1 0.25 100 15 -15
        - 9000001:addChannel = 1 0.5 100 9000003 9000004
        - 9000003:oneChannel = 1 0.5 100 22 22
        - 9000003:addChannel = 1 0.5 100 11 -11
  # Several resonance masses, so that these two taggers do not prefer one jet pT.
  top_2900:
    role: signal
    label: top
    simulate:
      card: hadronic_pair.cmnd
      events: 2000
      pythia: ["5100039:m0 = 2900.", "5100039:onIfAny = 6"]
  top_3600:
    role: signal
    label: top
    simulate:
      card: hadronic_pair.cmnd
      events: 1000
      pythia: ["5100039:m0 = 3600.", "5100039:onIfAny = 6"]
  top_4500:
    role: signal
    label: top
    simulate:
      card: hadronic_pair.cmnd
      events: 1000
      pythia: ["5100039:m0 = 4500.", "5100039:onIfAny = 6"]
  top_6000:
    role: signal
    label: top
    simulate:
      card: hadronic_pair.cmnd
      events: 1000
      pythia: ["5100039:m0 = 6000.", "5100039:onIfAny = 6"]
  boson_2900:
    role: signal
    label: W or Z
    simulate:
      card: hadronic_pair.cmnd
      events: 2000
      pythia: ["5100039:m0 = 2900.", "5100039:onIfAny = 23 24"]
  boson_3600:
    role: signal
    label: W or Z
    simulate:
      card: hadronic_pair.cmnd
      events: 1000
      pythia: ["5100039:m0 = 3600.", "5100039:onIfAny = 23 24"]
  boson_4500:
    role: signal
    label: W or Z
    simulate:
      card: hadronic_pair.cmnd
      events: 1000
      pythia: ["5100039:m0 = 4500.", "5100039:onIfAny = 23 24"]
  boson_6000:
    role: signal
    label: W or Z
    simulate:
      card: hadronic_pair.cmnd
      events: 1000
      pythia: ["5100039:m0 = 6000.", "5100039:onIfAny = 23 24"]
  quark:
    role: signal
    label: quark
    simulate:
      card: cascade.cmnd
      events: 3000
      pythia: ["5100039:addChannel = 1 1. 101 1 -1"]
  gluon:
    role: signal
    label: gluon
    simulate:
      card: cascade.cmnd
      events: 3000
      pythia: ["5100039:addChannel = 1 1. 101 21 21"]
  dark_shower_light:
    role: signal
    label: light dark shower
    simulate:
      card: dark_shower.cmnd
      events: 2000
      pythia:
        - HiddenValley:Lambda = 2.
        - HiddenValley:pTminFSR = 2.2
        - 4900101:m0 = 2.
        - 4900111:m0 = 4.
        - 4900211:m0 = 4.
        - 4900111:oneChannel = 1 1. 91 1 -1
        - 4900211:oneChannel = 1 1. 91 1 -1
  dark_shower_medium:
    role: signal
    label: medium dark shower
    simulate:
      card: dark_shower.cmnd
      events: 2000
      pythia:
        - HiddenValley:Lambda = 6.
        - HiddenValley:pTminFSR = 6.6
        - 4900101:m0 = 7.
        - 4900111:m0 = 14.
        - 4900211:m0 = 14.
        - 4900111:oneChannel = 1 1. 91 4 -4
        - 4900211:oneChannel = 1 1. 91 4 -4
  dark_shower_heavy:
    role: signal
    label: heavy dark shower
    simulate:
      card: dark_shower.cmnd
      events: 2000
      pythia:
        - HiddenValley:Lambda = 16.
        - HiddenValley:pTminFSR = 17.6
        - 4900101:m0 = 14.
        - 4900111:m0 = 28.
        - 4900211:m0 = 28.
        - 4900111:oneChannel = 1 1. 91 21 21
        - 4900211:oneChannel = 1 1. 91 21 21
