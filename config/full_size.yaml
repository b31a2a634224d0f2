# The events of `python -m validation.full_size`, the dijet paper's study at its own B = 120,000.
# It needs Delphes, and a plugin that makes QCD in the signal region about four times cheaper:
#   c++ -O2 -shared -fPIC validation/mass_veto.cc $(pythia8-config --cxxflags --libs) -o results/mass_veto.so
name: full_size

samples:
  qcd:
    role: background
    simulate:
      card: qcd.cmnd
      events: 260000
      mass_range: [3100, 3900]
      pythia:
        - Init:plugins = {results/mass_veto.so::MassVeto}
        - MassVeto:min = 3040
        - MassVeto:max = 4080
  qcd_inclusive:
    role: background
    simulate: {card: qcd.cmnd, events: 780000, mass_range: [3100, 3900]}
  qcd_extra:
    role: extra_background
    simulate:
      card: qcd.cmnd
      events: 280000
      mass_range: [3300, 3700]
      pythia:
        - Init:plugins = {results/mass_veto.so::MassVeto}
        - MassVeto:min = 3230
        - MassVeto:max = 3880
  lhco_2prong: {role: signal, files: resources/demo/dijet/lhco_2prong.root}
  lhco_3prong: {role: signal, files: resources/demo/dijet/lhco_3prong.root}
  x_yy_4q: {role: signal, files: resources/demo/dijet/x_yy_4q.root}
  wkk_3w: {role: signal, files: resources/demo/dijet/wkk_3w.root}
  zp_tztz: {role: signal, files: resources/demo/dijet/zp_tztz.root}
  gkk_4t: {role: signal, files: resources/demo/dijet/gkk_4t.root}

weak:
  data_events: 120000
  template_events: 98000
  test_background_events: 70000
  test_signal_events: 800
  injections: [0]
