#!/usr/bin/env bash
# Usage: delphes.sh PYTHIA_COMMANDS DETECTOR_CARD OUTPUT_ROOT OUTPUT_STATISTICS LOG [SOURCE]
# SOURCE is an LHE file for Pythia, or a .hepmc2 or .hepmc3 file for Delphes alone.
set -euo pipefail

case "${6:-}" in
  *.hepmc2) name=DelphesHepMC2 ;;
  *.hepmc3) name=DelphesHepMC3 ;;
  *) name=DelphesPythia8 ;;
esac
if ! program=$(command -v "$name"); then
  echo "$name is not on the PATH. Install Delphes, or run with --sdm conda." >&2
  exit 1
fi
# A source build keeps cards/ beside the program; conda-forge's keeps it one level up.
prefix=$(dirname "$(realpath "$program")")
[ -d "$prefix/cards" ] || prefix=$(dirname "$prefix")
if [ -d "$prefix/share/Pythia8/xmldoc" ]; then
  export PYTHIA8DATA="$prefix/share/Pythia8/xmldoc"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# A complete card says where its particles come from; appending it would repeat the CMS card's lists.
if grep -q "set ExecutionPath" "$2" && grep -q "InputArray Delphes/stableParticles" "$2" &&
  grep -q "set OutputArray stableParticles" "$2" && grep -q "^module .*Calorimeter " "$2"; then
  cat "$2" >"$work/card.tcl"
else
  cat "$prefix/cards/delphes_card_CMS.tcl" "$2" >"$work/card.tcl"
fi
cat "$1" >"$work/card.cmnd"
arguments=("$work/card.cmnd" "$3")
if [ "$name" != DelphesPythia8 ]; then
  arguments=("$3" "$6")
else
  if [ -n "${6:-}" ]; then
    # This shard's own events, through a link because Pythia ends a path at its first space.
    ln -s "$(realpath "$6")" "$work/events.lhe"
  else
    # DelphesPythia8 skips an event that Pythia fails on only if it has opened an LHE file, and
    # crashes otherwise. Pythia itself ignores the file.
    touch "$work/events.lhe"
  fi
  printf '%s\n' "Beams:LHEF = $work/events.lhe" "Beams:nSkipLHEFatInit = 0" >>"$work/card.cmnd"
fi

print_pythia_errors() {
  grep -aE "PYTHIA (Error|Abort)" "$1" | tail -n 5 >&2 || true
}

# A crash repeats with the same seed. The stride exceeds the number of shards of any sample.
seed=$(sed -n 's/^Random:seed = //p' "$1" | tail -n 1)
rm -f "$5"
for attempt in 1 2 3; do
  rm -f "$3"
  status=0
  "$program" "$work/card.tcl" "${arguments[@]}" 2>>"$5" | tee "$4" >>"$5" || status=$?
  # ROOT's handler exits with 129, and the shell reports a signal as 128 plus its number.
  [[ $name == DelphesPythia8 && $status =~ ^(129|134|136|139)$ ]] || break
  print_pythia_errors "$4"
  echo "$name crashed in attempt $attempt of 3, with the seed $seed." | tee -a "$5" >&2
  seed=$(((seed + 1000003) % 900000000 + 1))
  echo "Random:seed = $seed" >>"$work/card.cmnd"
done

# Pythia skips a command that it cannot read, which would simulate some other process.
if grep -aE -A1 "PYTHIA (Error|Warning): (input (string|particle) not found|variable recognized)" "$4" >&2; then
  echo "Pythia did not understand the command above. Correct it in the sample's card." >&2
  exit 1
fi
if [ "$status" != 0 ] || grep -aq "Event generation aborted prematurely" "$5"; then
  print_pythia_errors "$4"
  echo "$name failed. Correct the sample's cards. The end of $5:" >&2
  tail -n 5 "$5" >&2
  exit 1
fi
if grep -aE "^ \|.*(Abort from Pythia::next|check of event revealed problems)" "$4" >&2; then
  echo "Pythia failed on these events. They are skipped, and do not count as generated." >&2
fi
