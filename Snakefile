from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/audio.smk"
include: "workflow/rules/context.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/learning.smk"
include: "workflow/rules/results.smk"


report: "workflow/report/workflow.rst"


rule all:
    default_target: True
    input:
        rules.split_songs.output.folds,
        rules.publish_model.output if SETUP.trains else [],
        rules.summarise.output,
        rules.plot.output.png,
        rules.plot.output.svg,
        rules.plot.output.pdf,
        rules.write_report.output,
        rules.write_stems.output,
        f"{RESULTS}/instruments.json" if SETTINGS.solos and "instruments" in SETUP.wanted else [],
        expand(rules.export_feature.output, feature=SETUP.deleted_exports()),


# Snakemake deletes a job's outputs before it starts, so they must be earmark's own.
with exit_on_user_error():
    SETUP.folder.refuse_foreign(
        *(Path(file) for file in rules.all.input if Path(file).name != "predictions.csv" and WORK not in file)
    )


onstart:
    HANDLERS.start()


onsuccess:
    HANDLERS.succeed()


onerror:
    HANDLERS.fail()
