from kitchensink.planning import summary_page

RESULTS = targets.list_results(RUN)

for figure in targets.list_figures(RUN):

    rule:
        name:
            figure.name
        input:
            [get_table(name) for name in figure.tables],
        output:
            pdf=RUN.paths.get_figure(figure.name),
            png=report(
                RUN.paths.get_figure(figure.name, "png"),
                f"../report/{figure.caption}.rst",
                category=figure.category,
            ),
        log:
            f"{OUT}/logs/figures/{figure.name}.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            plot=figure.plot,
            options=figure.options,
            labels=get_labels(figure.category),
            publication=figures.select_publication_settings(RUN.config, figure),
            code=CODE.hash_script("draw_figure"),
        script:
            "../scripts/draw_figure.py"


for name, paths in targets.build_study_targets(RUN).items():

    rule:
        name:
            name
        input:
            paths,


rule latex_table:
    input:
        get_table("{table}"),
    output:
        f"{OUT}/tables/{{table,signals|regret}}.tex",
    log:
        f"{OUT}/logs/latex/{{table}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    params:
        labels=get_labels(figures.DIJET),
        code=CODE.hash_script("latex_table"),
    script:
        "../scripts/latex_table.py"


rule provenance:
    """After all results, so that it never describes a run that has not made them."""
    input:
        RESULTS,
    output:
        record=report(f"{OUT}/provenance.json", "../report/provenance.rst", category="Run"),
        config=f"{OUT}/config.json",
    log:
        f"{OUT}/logs/provenance.log",
    localrule: True
    conda:
        PYTHON_ENV
    params:
        config=RUN.config.to_dict(),
        code=CODE.hash_all(),
    script:
        "../scripts/provenance.py"


rule summary:
    input:
        **summary_page.list_summary_inputs(RUN),
    output:
        report(f"{OUT}/summary.html", "../report/summary.rst", category="Summary"),
    log:
        f"{OUT}/logs/summary.log",
    localrule: True
    conda:
        PYTHON_ENV
    params:
        description=summary_page.get_summary_fields(RUN),
        labels=get_labels(figures.DIJET),
        dilepton_labels=get_labels(figures.DILEPTON),
        code=CODE.hash_script("summary_page"),
    script:
        "../scripts/summary_page.py"


rule results:
    input:
        RESULTS,
        rules.summary.output,
        rules.provenance.output.record,


rule html_report:
    """A second Snakemake, which only reads, so that the report is a target like any other."""
    input:
        results=RESULTS,
        summary=rules.summary.output[0],
        config=rules.provenance.output.config,
    output:
        f"{OUT}/report.html",
    log:
        f"{OUT}/logs/report.log",
    localrule: True
    conda:
        PYTHON_ENV
    params:
        workflow=UntrackedParam(snakefile=workflow.main_snakefile),
        code=CODE.hash_script("html_report"),
    script:
        "../scripts/html_report.py"
