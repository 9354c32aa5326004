import sys

from valcard.launch.job import started_on_tables
from valcard.launch.summarising import collect

with started_on_tables(sys.argv[1], "collect") as job:
    collect(job.plan)
