SIMULATION_DIRECTORY = RUN.locator.simulation_directory
SOURCE_SLICE = f"{SIMULATION_DIRECTORY}/{{simulation}}/work/{{number}}.{{format}}"

# A simulation's directory name holds a hash of its cards, of the files that they name, and of the
# seed and the selection, so only the skim needs a code hash.


rule write_cards:
    output:
        pythia=temp(f"{SIMULATION_DIRECTORY}/{{simulation}}/work/{{number}}.cmnd"),
        detector=temp(f"{SIMULATION_DIRECTORY}/{{simulation}}/work/{{number}}.tcl"),
    log:
        f"{SIMULATION_DIRECTORY}/{{simulation}}/logs/{{number}}-cards.log",
    localrule: True
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(),
        runtime=request_runtime(),
    params:
        cards=lambda w: get_simulation(w).build_cards(int(w.number)),
    script:
        "../scripts/write_cards.py"


rule slice_events:
    output:
        temp(SOURCE_SLICE),
    log:
        f"{SIMULATION_DIRECTORY}/{{simulation}}/logs/{{number}}-{{format}}.log",
    wildcard_constraints:
        format="lhe|hepmc2|hepmc3",
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(),
        runtime=request_runtime(20),
    params:
        events=lambda w: get_simulation(w).get_source_slice(int(w.number)),
    script:
        "../scripts/slice_events.py"


rule run_delphes:
    input:
        pythia=rules.write_cards.output.pythia,
        detector=rules.write_cards.output.detector,
        lhe=lambda w: [
            SOURCE_SLICE.format(**w, format=source.format)
            for source in filter(None, [get_simulation(w).source])
        ],
    output:
        events=temp(f"{SIMULATION_DIRECTORY}/{{simulation}}/work/{{number}}.root"),
        statistics=temp(f"{SIMULATION_DIRECTORY}/{{simulation}}/work/{{number}}.txt"),
    log:
        f"{SIMULATION_DIRECTORY}/{{simulation}}/logs/{{number}}-delphes.log",
    conda:
        "../envs/delphes.yaml"
    resources:
        mem_mb=request_memory(800),
        runtime=request_runtime(lambda w: get_simulation(w).shard_events / 2000),
    params:
        script=UntrackedParam(path=f"{workflow.basedir}/scripts/delphes.sh"),
    shell:
        "bash {params.script.path:q} {input.pythia:q} {input.detector:q} {output.events:q}"
        " {output.statistics:q} {log:q} {input.lhe:q}"


rule skim:
    """Has priority, so that Delphes' large files do not accumulate."""
    input:
        events=rules.run_delphes.output.events,
        statistics=rules.run_delphes.output.statistics,
    output:
        f"{SIMULATION_DIRECTORY}/{{simulation}}/{{number,[0-9]+}}.root",
    log:
        f"{SIMULATION_DIRECTORY}/{{simulation}}/logs/{{number}}-skim.log",
    priority: 1
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(lambda w: 300 + get_simulation(w).shard_events / 100),
        runtime=request_runtime(),
    params:
        selection=lambda w: get_simulation(w).selection,
        code=CODE.hash_skim(),
    script:
        "../scripts/skim.py"


rule simulate:
    input:
        RUN.simulated(),


rule slim_dijets:
    input:
        lambda w: get_generated_files(DIJET_SHARDS.get_stamps(w.sample)),
    output:
        f"{OUT}/slim/dijet/{{sample}}.root",
    log:
        f"{OUT}/logs/slim/dijet-{{sample}}.log",
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(2000),
        runtime=request_runtime(20),
    params:
        stamps=lambda w: DIJET_SHARDS.get_stamps(w.sample),
        input_files=lambda w: DIJET_SHARDS.get_input_file_spec(w.sample),
        slim=lambda w: RUN.config.samples[w.sample].slim.to_dict(),
        jets=RUN.config.jets.to_dict(),
        code=CODE.hash_with_readers("slim_dijets"),
    script:
        "../scripts/slim_dijets.py"


rule slim_dileptons:
    input:
        lambda w: DILEPTON.shards.list_feature_paths(DILEPTON.slim_tables[w.sample]),
    output:
        f"{OUT}/slim/dilepton/{{sample}}.parquet",
    log:
        f"{OUT}/logs/slim/dilepton-{{sample}}.log",
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(2000),
        runtime=request_runtime(),
    params:
        samples=lambda w: DILEPTON.get_sample_specs(DILEPTON.slim_tables[w.sample]),
        code=CODE.hash_script("slim_dileptons"),
    script:
        "../scripts/slim_dileptons.py"


rule slim:
    input:
        targets.list_slim_files(RUN),
