// Writes the files in this directory, whose classes uproot cannot write: root -b -q write_files.C
#include <Math/Vector4D.h>
#include <TFile.h>
#include <TInterpreter.h>
#include <TLorentzVector.h>
#include <TTree.h>
#include <vector>

using ROOT::Math::PtEtaPhiMVector;
const int kEntryCount = 4;

void write_vectors() {
  TFile file("vectors.root", "RECREATE");
  TTree tree("t", "");
  PtEtaPhiMVector j1, j2, dotted;
  TLorentzVector lepton;
  std::vector<TLorentzVector> muons;
  tree.Branch("j1", &j1);
  tree.Branch("j2", &j2);
  tree.Branch("dotted.", &dotted);
  tree.Branch("lepton", &lepton);
  tree.Branch("muons", &muons);
  for (int i = 0; i < kEntryCount; i++) {
    j1 = dotted = PtEtaPhiMVector(100 + i, 0.5, 1, 10);
    j2 = PtEtaPhiMVector(200 + i, -0.5, -2, 20);
    lepton.SetPxPyPzE(1 + i, 2, 3, 40);
    muons.emplace_back(0, i + 1, 0, 50);
    tree.Fill();
  }
  tree.Write();
}

// A tree whose entry i has event = i and `column` = offset + i, or the reverse order.
TTree *fill_tree(const char *name, const char *column, double offset, int count, bool is_reversed) {
  auto tree = new TTree(name, "");
  int event;
  double value;
  tree->Branch("event", &event);
  tree->Branch(column, &value);
  for (int i = 0; i < count; i++) {
    event = is_reversed ? count - 1 - i : i;
    value = offset + event;
    tree->Fill();
  }
  tree->ResetBranchAddresses();
  if (is_reversed) tree->BuildIndex("event");
  return tree;
}

void write_friends() {
  {
    TFile file("scores.root", "RECREATE");
    fill_tree("scores", "score", 0.5, kEntryCount, false)->Write();
    fill_tree("indexed", "score", 0.5, kEntryCount, true)->Write();
    fill_tree("short", "score", 0.5, kEntryCount - 1, false)->Write();
  }
  {
    TFile file("friends.root", "RECREATE");
    auto weights = fill_tree("weights", "weight", 10, kEntryCount, false);
    auto tree = fill_tree("t", "mjj", 3000, kEntryCount, false);
    weights->Write();
    tree->AddFriend(weights);
    tree->Write();
  }
  TFile file("external_friends.root", "RECREATE");
  for (auto name : {"scores", "indexed", "short"}) {
    auto tree = fill_tree(Form("with_%s", name), "mjj", 3000, kEntryCount, false);
    tree->AddFriend(name, "scores.root");
    tree->Write();
  }
}

void write_files() {
  gInterpreter->GenerateDictionary("vector<TLorentzVector>", "TLorentzVector.h;vector");
  write_vectors();
  write_friends();
}
