"""The command line: one module a job. A command imports its operation when it runs, since start-up is most of a run."""
