import sys

from valcard.launch.job import started_on_tables
from valcard.launch.summarising import score

with started_on_tables(sys.argv[1], "score") as job:
    score(job.plan)
