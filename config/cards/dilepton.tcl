# Appended to Delphes' own CMS card. The written objects are the stock ones; generator-level jets,
# tau tags and groomed large jets are skipped because nothing reads them.
set ExecutionPath {
  ParticlePropagator
  ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency
  ChargedHadronMomentumSmearing ElectronMomentumSmearing MuonMomentumSmearing
  TrackMerger ECal HCal EFlowMerger EFlowFilter
  PhotonEfficiency PhotonIsolation ElectronFilter ElectronEfficiency ElectronIsolation
  MuonEfficiency MuonIsolation MissingET FastJetFinder FatJetFinder
  JetEnergyScale JetFlavorAssociation BTagging UniqueObjectFinder ScalarHT TreeWriter
}
module FastJetFinder FatJetFinder {
  set ComputeNsubjettiness 0
  set ComputeTrimming 0
  set ComputePruning 0
  set ComputeSoftDrop 0
}
module TreeWriter TreeWriter {
  set Branch {}
  add Branch UniqueObjectFinder/jets Jet Jet
  add Branch UniqueObjectFinder/electrons Electron Electron
  add Branch UniqueObjectFinder/muons Muon Muon
  add Branch FatJetFinder/jets FatJet Jet
  add Branch MissingET/momentum MissingET MissingET
  add Branch ScalarHT/energy ScalarHT ScalarHT
}
