# Resonances in real CMS muon pairs of 2010. docs/validation.md says where to get the file.
name: cms_dimuons

samples:
  cms_2010: {role: unlabelled, files: MuRun2010B.csv}
column_roles: {M: mass}
selection: ["Q1 != Q2"]  # "Q1 == Q2" selects same-sign pairs, which have no resonance

search:
  mass_range: [2.5, 20]
  resolution: 0.02
  mass_label: $m_{\mu\mu}$
