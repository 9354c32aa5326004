import sys

from valcard.launch.fitting import compile_programs
from valcard.launch.job import started

with started(sys.argv[1], "compile_model") as job:
    compile_programs(job.plan)
