#!/bin/sh
# A malleable job: sbatch jacobi.sh [SIZE [ITERATIONS]]
#SBATCH --nodes=2-8 --ntasks-per-node=1 --exclusive
#SBATCH --energy-tag=jacobi --energy-malleable=10s
#SBATCH --requeue --open-mode=append

srun --mpi=pmix jacobi "${1:-2000}" "${2:-2000}" "jacobi-$SLURM_JOB_ID.checkpoint"
status=$?
[ $status = 75 ] && exec scontrol requeue "$SLURM_JOB_ID"
exit $status
