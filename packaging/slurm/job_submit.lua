-- joulery's part of job submission. Use it as /etc/slurm/job_submit.lua, or call it from your own:
--
--     local joulery = dofile("/usr/local/share/joulery/slurm/job_submit.lua")
--     ... joulery.submit(job) and joulery.modify(request, job, uid), which return Slurm's codes

-- The controller's [cluster] state. To move it, set joulery_folder before loading this file.
local FOLDER = joulery_folder or "/var/lib/joulery-cluster"

local NO_VALUE = 4294967294
local SETTINGS = { "policy", "freq", "cpu%-cap", "dram%-cap", "gpu%-cap", "node%-cap", "profile" }

local joulery = {}

local function given(number)
    return number ~= nil and number > 0 and number < NO_VALUE
end

-- The plugin's options. A user can set the variable by hand, so only its own letters are kept.
local function options_of(job)
    for _, variable in pairs(job.spank_job_env or {}) do
        local text = variable:match("^SPANK_JOULERY=(.*)") or variable:match("^JOULERY=(.*)")
        if text then
            return text:sub(1, 512):match("^[%w%%=,._-]*")
        end
    end
    return ""
end

local function changes_settings(options)
    for _, key in ipairs(SETTINGS) do
        local value = ("," .. options):match("," .. key .. "=([^,]*)")
        if value and value ~= "none" then
            return true
        end
    end
    return false
end

-- For how long to keep a job back for the controller, which says so while a budget binds.
local function hold_s()
    local file = io.open(FOLDER .. "/gate")
    if not file then
        return nil
    end
    local valid_until, seconds = file:read("*n", "*n")
    file:close()
    return valid_until and os.time() <= valid_until and seconds or nil
end

local function tell_controller()
    local file = io.open(FOLDER .. "/arrival", "w")
    if file then
        file:close()
    end
end

local function has(text)
    return text ~= nil and text ~= ""
end

-- The planner does not see reserved nodes. Slurm changes the parts of an array or a heterogeneous job
-- all together, and scrontab's jobs not at all.
local function is_planned(job, least, most)
    local is_slurms = not job.script or has(job.array_inx) or has(job.reservation)
        or (job.het_job_offset or NO_VALUE) < NO_VALUE or job.cron_job
    return not is_slurms and (job.shared == 0 or most > 1 or least > 1)
end

function joulery.submit(job)
    local options = options_of(job)
    if changes_settings(options) then
        job.shared = 0
    end
    local least = given(job.min_nodes) and job.min_nodes or 0
    local most = given(job.max_nodes) and job.max_nodes or least
    local words = { job.admin_comment }
    if options ~= "" then
        table.insert(words, "joulery=" .. options)
    end

    local seconds = hold_s()
    if (seconds or options:find("malleable=")) and is_planned(job, least, most) then
        local begin = given(job.begin_time) and job.begin_time or 0
        local plan = string.format("joulery_plan=min=%d,max=%d,begin=%d", least, most, begin)
        if given(job.num_tasks) then
            plan = string.format("%s,tasks=%d", plan, job.num_tasks)
        end
        -- Slurm forgets the range of a job that runs, which a budget that comes later needs.
        table.insert(words, seconds and plan or plan .. ",size=0")
        if seconds then
            job.begin_time = math.max(begin, os.time() + seconds)
            tell_controller()
        end
    end
    if #words > 0 then
        job.admin_comment = table.concat(words, " ")
    end
    return slurm.SUCCESS
end

-- The controller would take a near begin time for its own, and a past one jumps its queue.
function joulery.modify(request, job, uid)
    local seconds = hold_s()
    local is_held = (job.admin_comment or ""):find("joulery_plan=%S*begin=")
        and not job.admin_comment:find(",size=")
    if seconds and is_held and uid ~= 0 and uid == job.user_id and given(request.begin_time)
        and request.begin_time < os.time() + 2 * seconds then
        slurm.log_user("joulery starts this job within the power budget; a new start time must be "
            .. "at least %d s away", 2 * seconds)
        return slurm.ESLURM_ACCESS_DENIED or slurm.ERROR
    end
    return slurm.SUCCESS
end

-- A fault of ours must not refuse a job.
local function guarded(action, ...)
    local ok, result = pcall(action, ...)
    if not ok then
        slurm.log_error("joulery: %s", tostring(result))
    end
    return ok and result or slurm.SUCCESS
end

function slurm_job_submit(job)
    return guarded(joulery.submit, job)
end

function slurm_job_modify(request, job, _, uid)
    return guarded(joulery.modify, request, job, uid)
end

return joulery
