dofile("/usr/share/joulery/slurm/job_submit.lua")
