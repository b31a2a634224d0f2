# Appended to Delphes' own CMS card: stop at particle flow, since the workflow clusters the jets.
set ExecutionPath {
  ParticlePropagator
  ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency
  ChargedHadronMomentumSmearing ElectronMomentumSmearing MuonMomentumSmearing
  TrackMerger ECal HCal TreeWriter
}
module TreeWriter TreeWriter {
  set Branch {}
  add Branch HCal/eflowTracks EFlowTrack Track
  add Branch ECal/eflowPhotons EFlowPhoton Tower
  add Branch HCal/eflowNeutralHadrons EFlowNeutralHadron Tower
}
# As in the LHC Olympics card, keep the decay products of K0S and Lambda born outside the tracker.
# Without this the 2-prong signal's share in the signal region falls from 75% to 45%.
module ParticlePropagator ParticlePropagator {
  set RadiusMax 20000.
  set HalfLengthMax 20000.
}
