import sys

from valcard.launch.fitting import fit_cells
from valcard.launch.job import started

work, number = sys.argv[1:]
with started(work, f"fit_cells-{number}") as job:
    job.keep_temporary_files_in_scratch()
    fit_cells(job.plan, int(number), job.report)
