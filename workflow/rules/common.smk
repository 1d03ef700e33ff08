from snakemake.settings.types import DeploymentMethod

from earmark.pipeline.plan import load_plan
from earmark.pipeline.plan import share_package
from earmark.pipeline.progress import Progress

# Validates the settings, scans the library, and writes each job's order. docs/design.md explains.
PLAN = load_plan(config, main_process=workflow.is_main_process)
PROGRESS = Progress(PLAN)
ENVIRONMENT = "../../envs/earmark.yaml"

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    share_package(PLAN)


wildcard_constraints:
    job=r"\w+\.[0-9a-f]+",
