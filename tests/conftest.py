import os

# Jobs run on one BLAS thread, and tests compare their numbers with ones made in this process.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
