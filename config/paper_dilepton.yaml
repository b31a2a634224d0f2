# The semi-supervised paper at full size, with its detectors, spaces and training procedure.
# docs/papers.md gives its cost.
name: paper_dilepton

# downloads: {local_copies: [path/to/my/zenodo/files]}

dilepton:
  samples:
    background:
      role: background
      public: bkg_pythia_sanitised_features.h5
      # Users of these tables disagree on what gen_xsec means. The run takes the meaning that gives
      # about the cross-section that our own simulation has after the paper's cuts.
      gen_xsec: auto
      expected_pb: 1.1
    hq_1000: {role: signal, public: wohg_hq1000_pythia_sanitised_features.h5, label: HQ 1.0 TeV}
    hq_1400: {role: signal, public: wohg_hq1400_pythia_sanitised_features.h5, label: HQ 1.4 TeV}
    fcnc: {role: signal, public: fcnc_pythia_sanitised_features.h5, label: FCNC}
    # We know of no public record of these three, so they are simulated, which needs Delphes.
    # Their generator is not the background's, and each figure says so.
    rs: {role: signal, simulate: {card: dl_radion.cmnd, events: 150000}, label: RS}
    2hdm: {role: signal, simulate: {card: dl_tth.cmnd, events: 300000}, label: 2HDM}
    lrsm: {role: signal, simulate: {card: dl_wr.cmnd, events: 150000}, label: LRSM}
  detectors:
    hbos: {}
    iforest: {}
    # For a shorter run, use {procedure: fast, prune: true}.
    autoencoder: &deep {procedure: paper, prune: false}
    deep_svdd: *deep
