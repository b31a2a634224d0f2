# A blind search in the first LHC Olympics black box; docs/search.md explains the result.
name: black_box

samples:
  box: {role: unlabelled, public: events_LHCO2020_BlackBox1.h5}
  # For the closure test.
  simulation: {role: background, public: events_LHCO2020_backgroundMC_Pythia.h5}

search:
  blind: true  # no result until `kitchensink unblind`
  mass_range: [3000, 5000]
