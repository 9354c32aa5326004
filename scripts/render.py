import sys

from valcard.launch.job import started_on_tables
from valcard.launch.summarising import render

with started_on_tables(sys.argv[1], "render") as job:
    render(job.plan)
