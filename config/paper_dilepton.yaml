# The semi-supervised paper at full size. The default detectors and spaces are the paper's.
# For its exact training too, give both deep detectors `procedure: paper` and `prune: false`.
name: paper_dilepton

# downloads: {local_copies: [path/to/my/zenodo/files]}

dilepton:
  samples:
    # Users of these tables disagree on what gen_xsec means. Compare the `expected` column of
    # tables/dilepton_samples.csv with the yield that you expect, and see docs/papers.md.
    background: {role: background, public: bkg_pythia_sanitised_features.h5, gen_xsec: per_event}
    hq_1000: {role: signal, public: wohg_hq1000_pythia_sanitised_features.h5, label: HQ 1.0 TeV}
    hq_1400: {role: signal, public: wohg_hq1400_pythia_sanitised_features.h5, label: HQ 1.4 TeV}
    fcnc: {role: signal, public: fcnc_pythia_sanitised_features.h5, label: FCNC}
    # We know of no public record of these three, so they are simulated, which needs Delphes.
    rs: {role: signal, simulate: {card: dl_radion.cmnd, events: 150000}, label: RS}
    2hdm: {role: signal, simulate: {card: dl_tth.cmnd, events: 300000}, label: 2HDM}
    lrsm: {role: signal, simulate: {card: dl_wr.cmnd, events: 150000}, label: LRSM}
