# Runs a job file on a Prefect work pool. Each worker needs tallygram installed, and the job's files.
#
#   export TALLYGRAM_JOB=/absolute/path/to/job.toml    # workers start in a temporary folder
#   prefect work-pool create tallygram --type process
#   prefect deploy --all
#   prefect worker start --pool tallygram
pull: []
deployments:
  - name: nightly
    entrypoint: tallygram.flows.prefect_flows.job_flow
    parameters:
      job: "{{ $TALLYGRAM_JOB }}"
    work_pool:
      name: tallygram
      job_variables:
        env: {DO_NOT_TRACK: "1"}
    schedules:
      - {cron: "0 3 * * *", timezone: UTC}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
