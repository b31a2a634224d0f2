# Appended to Delphes' own CMS card: the stock objects, and the particle flow from which the workflow
# clusters the large jets.
set ExecutionPath {
  ParticlePropagator
  ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency
  ChargedHadronMomentumSmearing ElectronMomentumSmearing MuonMomentumSmearing
  TrackMerger ECal HCal EFlowMerger EFlowFilter
  PhotonEfficiency PhotonIsolation ElectronFilter ElectronEfficiency ElectronIsolation
  MuonEfficiency MuonIsolation MissingET FastJetFinder
  JetEnergyScale JetFlavorAssociation BTagging UniqueObjectFinder TreeWriter
}
module TreeWriter TreeWriter {
  set Branch {}
  add Branch UniqueObjectFinder/jets Jet Jet
  add Branch UniqueObjectFinder/electrons Electron Electron
  add Branch UniqueObjectFinder/muons Muon Muon
  add Branch UniqueObjectFinder/photons Photon Photon
  add Branch MissingET/momentum MissingET MissingET
  add Branch HCal/eflowTracks EFlowTrack Track
  add Branch ECal/eflowPhotons EFlowPhoton Tower
  add Branch HCal/eflowNeutralHadrons EFlowNeutralHadron Tower
}
# Keep the decay products of K0S and Lambda born outside the tracker, as dijet.tcl does.
module ParticlePropagator ParticlePropagator {
  set RadiusMax 20000.
  set HalfLengthMax 20000.
}
