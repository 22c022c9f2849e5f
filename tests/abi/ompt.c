#include OWNERS_HEADER

#include "lib/openmp/ompt_abi.h"
#include "same.h"

SAME(OMPT_PARALLEL_BEGIN, ompt_callback_parallel_begin);
SAME(OMPT_PARALLEL_END, ompt_callback_parallel_end);
SAME(OMPT_TASK_CREATE, ompt_callback_task_create);
SAME(OMPT_TASK_SCHEDULE, ompt_callback_task_schedule);
SAME(OMPT_IMPLICIT_TASK, ompt_callback_implicit_task);
SAME(OMPT_SYNC_REGION_WAIT, ompt_callback_sync_region_wait);
SAME(OMPT_MUTEX_ACQUIRE, ompt_callback_mutex_acquire);
SAME(OMPT_MUTEX_ACQUIRED, ompt_callback_mutex_acquired);
SAME(OMPT_SCOPE_BEGIN, ompt_scope_begin);
SAME(OMPT_PARALLEL_LEAGUE, ompt_parallel_league);
SAME(OMPT_TASK_IMPLICIT, ompt_task_implicit);
SAME(OMPT_TASK_EXPLICIT, ompt_task_explicit);
SAME(OMPT_TASK_TARGET, ompt_task_target);
SAME(OMPT_MUTEX_CRITICAL, ompt_mutex_critical);
SAME(OMPT_SYNC_TASKWAIT, ompt_sync_region_taskwait);
SAME(OMPT_SYNC_TASKGROUP, ompt_sync_region_taskgroup);
SAME(OMPT_SYNC_BARRIER_IMPLICIT_PARALLEL, ompt_sync_region_barrier_implicit_parallel);
SAME(OMPT_SYNC_BARRIER_TEAMS, ompt_sync_region_barrier_teams);
SAME_SIZE(OmptData, ompt_data_t);
SAME_SIZE(OmptTool, ompt_start_tool_result_t);
