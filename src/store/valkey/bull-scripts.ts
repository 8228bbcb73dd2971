// BullMQ's protocol, as far as postern speaks it. The library cannot join a commit, nor start a chosen job, and
// its version 6 adds jobs where a `resume` by version 5 destroys them. The tests hold this against both versions.
import { KEPT_DAYS } from "../queue.ts";
import { BULL, copyKey, jobKey, KEYS } from "./keys.ts";

const KEPT = { age: KEPT_DAYS * 24 * 3600 };
const OPTIONS = JSON.stringify({
  attempts: 2,
  backoff: { type: "exponential", delay: 60_000 },
  removeOnComplete: KEPT,
  removeOnFail: KEPT,
});
/** A delayed job's score is its time multiplied by this. */
export const DELAY_SCALE = 4096;
/** BullMQ's default `maxStalledCount`, and its words for a job that exceeds it. */
const MOST_STALLS = 1;
const STALLED_TOO_OFTEN = "job stalled more than allowable limit";

/** Events end with `by postern`, so that following the news can skip our own. */
const BASICS = `
local function emit(event, id, ...)
  local fields = {"event", event, "jobId", id, ...}
  fields[#fields + 1] = "by"
  fields[#fields + 1] = "postern"
  redis.call("XADD", "${BULL.events}", "*", unpack(fields))
end

-- During a pause, version 6 sees only the jobs in wait. Version 5 keeps them in paused, and resumes by renaming
-- that over wait. So they stay in wait unless there is a sign of version 5, and then all of them go to paused.
local line
local function waitingLine()
  if line then return line end
  line = "${BULL.wait}"
  local paused, library = unpack(redis.call("HMGET", "${BULL.meta}", "paused", "version"))
  if not paused then
    redis.call("ZADD", "${BULL.marker}", 0, "0")
  elseif string.find(library or "", ":5%.") or redis.call("EXISTS", "${BULL.paused}") == 1 then
    line = "${BULL.paused}"
    if redis.call("EXISTS", "${BULL.wait}") == 1 then redis.call("RENAMENX", "${BULL.wait}", line) end
    while redis.call("RPOPLPUSH", "${BULL.wait}", line) do end
  end
  return line
end`;

export const PAUSE = `${BASICS}
redis.call("HSET", "${BULL.meta}", "paused", 1)
redis.call("DEL", "${BULL.marker}")
waitingLine()
redis.call("XADD", "${BULL.events}", "*", "event", "paused")`;

export const RESUME = `
redis.call("HDEL", "${BULL.meta}", "paused")
if redis.call("EXISTS", "${BULL.paused}") == 1 then
  while redis.call("RPOPLPUSH", "${BULL.wait}", "${BULL.paused}") do end
  redis.call("RENAME", "${BULL.paused}", "${BULL.wait}")
end
redis.call("ZADD", "${BULL.marker}", 0, "0")
redis.call("XADD", "${BULL.events}", "*", "event", "resumed")`;

/** Whether a job may start now, and the period of the queue's rate limit if it has one. */
const ADMISSION = `
local function admits()
  local paused, most, rate, period = unpack(redis.call("HMGET", "${BULL.meta}", "paused", "concurrency", "max", "duration"))
  if paused or redis.call("EXISTS", "${BULL.recovering}") == 1 then return false end
  if most and redis.call("LLEN", "${BULL.active}") >= tonumber(most) then return false end
  if rate and tonumber(redis.call("GET", "${BULL.limiter}") or 0) >= tonumber(rate) then return false end
  return true, rate and period
end`;

export const ADMITS = `${ADMISSION}
return admits() and 1 or 0`;

/** Defines `add`, `move` and `trimEvents` for the commit script. */
export const QUEUE_FUNCTIONS = `${BASICS}${ADMISSION}
local function store(id, name, data, now, options)
  options = options or ('${OPTIONS.slice(0, -1)},"jobId":' .. cjson.encode(id) .. "}")
  redis.call("HSET", "${jobKey("")}" .. id,
    "name", name, "data", data, "opts", options, "timestamp", now, "delay", "0", "priority", "0")
end
local reinstated = {}
-- Tells whether the job is new.
local function add(id, name, data, now, options)
  if redis.call("HEXISTS", "${jobKey("")}" .. id, "data") == 1 then return false end
  if not reinstated[id] then redis.call("LPUSH", waitingLine(), id) end
  store(id, name, data, now, options)
  if reinstated[id] then return true end
  emit("added", id, "name", name)
  emit("waiting", id)
  return true
end

-- The search begins at the oldest job, or with a direction of 1 at the newest.
local function leaveLine(id, direction)
  direction = direction or -1
  return redis.call("ZREM", "${BULL.delayed}", id) == 1 or redis.call("ZREM", "${BULL.prioritized}", id) == 1
    or redis.call("LREM", "${BULL.wait}", direction, id) == 1
    or redis.call("LREM", "${BULL.paused}", direction, id) == 1
end
local function leaveActive(id, job)
  redis.call("DEL", job .. ":lock")
  return redis.call("LREM", "${BULL.active}", -1, id) == 1 and redis.call("EXISTS", job) == 1
end
local function enterActive(id, job, at)
  redis.call("LPUSH", "${BULL.active}", id)
  -- This lock never expires, or other workers would take a sleeping machine's job for stalled.
  redis.call("SET", job .. ":lock", "postern-work")
  redis.call("HSET", job, "processedOn", at, "pb", "postern-work")
  emit("active", id, "prev", "waiting")
end

-- Another producer's job may hold a key that keeps duplicates out until it ends, and have one of them kept for then.
local function endDeduplication(id, job, at)
  local name = redis.call("HGET", job, "deid")
  if not name then return end
  local key, kept = "${jobKey("de:")}" .. name, "${jobKey("dn:")}" .. name
  if redis.call("PTTL", key) == -1 and redis.call("GET", key) == id then redis.call("DEL", key) end
  local nextName, data, options, nextId = unpack(redis.call("HMGET", kept, "name", "data", "opts", "jid"))
  if not data then return end
  nextId = nextId or tostring(redis.call("INCR", "${jobKey("id")}"))
  redis.call("DEL", kept)
  if not add(nextId, nextName, data, at, options) then return end
  redis.call("SET", key, nextId)
  redis.call("HSET", "${jobKey("")}" .. nextId, "deid", name)
  -- Not in postern's name, as it has no record yet.
  redis.call("XADD", "${BULL.events}", "*", "event", "waiting", "jobId", nextId)
end
local function finish(id, job, at, set, event, field, value, previous)
  redis.call("ZADD", set, at, id)
  redis.call("ZADD", "${BULL.ended}", at, id)
  redis.call("HSET", job, field, value, "finishedOn", at)
  if previous == "active" then redis.call("HINCRBY", job, "atm", 1) end
  emit(event, id, field, value, "prev", previous)
  endDeduplication(id, job, at)
end
local function finishFailed(id, job, at, reason, previous)
  redis.call("HDEL", job, "defa")
  finish(id, job, at, "${BULL.failed}", "failed", "failedReason", reason, previous)
end
-- Only for a job that has a copy, from which it can be sent again.
local function setRemoveOnFail(id, job, from, to)
  local options = redis.call("HGET", job, "opts")
  if not options or redis.call("HEXISTS", "${KEYS.rows}", "${copyKey("")}" .. id) == 0 then return end
  redis.call("HSET", job, "opts", (string.gsub(options, '"removeOnFail":' .. from, '"removeOnFail":' .. to)))
end

local steps = {}
function steps.start(id, job, at)
  local admitted, period = admits()
  local due = tonumber(redis.call("ZSCORE", "${BULL.delayed}", id) or 0)
  if not admitted or math.floor(due / ${DELAY_SCALE}) > tonumber(at) then return false end
  if redis.call("HEXISTS", job, "defa") == 1 or not leaveLine(id) then return false end
  if period and redis.call("INCR", "${BULL.limiter}") == 1 then redis.call("PEXPIRE", "${BULL.limiter}", period) end
  enterActive(id, job, at)
  redis.call("HINCRBY", job, "ats", 1)
  return true
end
function steps.reinstate(id, job, at, _, attempts)
  reinstated[id] = true
  leaveLine(id)
  leaveActive(id, job)
  redis.call("ZREM", "${BULL.failed}", id)
  redis.call("ZREM", "${BULL.completed}", id)
  redis.call("HDEL", job, "finishedOn", "defa")
  enterActive(id, job, at)
  redis.call("HSET", job, "ats", attempts)
  return true
end
function steps.withdraw(id, job, at, reason)
  if not leaveLine(id, 1) then
    -- It may have been dropped from the line at a resume.
    local name, ended = unpack(redis.call("HMGET", job, "name", "finishedOn"))
    if not name or ended or redis.call("LPOS", "${BULL.active}", id) then return false end
  end
  finishFailed(id, job, at, reason, "waiting")
  return true
end
function steps.postpone(id, job, at, reason)
  if not leaveActive(id, job) then return true end
  redis.call("HSET", job, "failedReason", reason)
  redis.call("HINCRBY", job, "atm", 1)
  redis.call("ZADD", "${BULL.delayed}", string.format("%.0f", at * ${DELAY_SCALE}), id)
  redis.call("ZADD", "${BULL.marker}", "LT", at, "1")
  emit("delayed", id, "delay", at)
  return true
end
function steps.succeed(id, job, at)
  if leaveActive(id, job) then finish(id, job, at, "${BULL.completed}", "completed", "returnvalue", "null", "active") end
  return true
end
function steps.fail(id, job, at, reason)
  if leaveActive(id, job) then finishFailed(id, job, at, reason, "active") end
  return true
end
function steps.stay()
  return true
end
function steps.again(id, job, at, _, attempts)
  if redis.call("EXISTS", job) == 0 then
    local name, data = string.match(redis.call("HGET", "${KEYS.rows}", "${
  copyKey("")
}" .. id) or "", "^(%S+) (.*)$")
    if not data then return false end
    add(id, name, data, at)
    redis.call("HSET", job, "ats", attempts)
    return true
  end
  if redis.call("HEXISTS", job, "finishedOn") == 0 then return false end
  local previous = redis.call("ZREM", "${BULL.completed}", id) == 1 and "completed" or "failed"
  redis.call("ZREM", "${BULL.failed}", id)
  redis.call("HDEL", job, "finishedOn", "processedOn", "failedReason", "returnvalue", "atm", "stc", "defa")
  setRemoveOnFail(id, job, "true", '${JSON.stringify(KEPT)}')
  redis.call("LPUSH", waitingLine(), id)
  emit("waiting", id, "prev", previous)
  return true
end

-- A worker fails a job that has a deferred failure without running it, but then deletes that field. So a banned
-- job must not rest in the failed set, which is where a retry looks for it: it leaves that, or is deleted at its end.
local function ban(id, job, at, reason)
  if redis.call("EXISTS", job) == 0 then return end
  redis.call("HSET", job, "defa", reason)
  if redis.call("ZREM", "${BULL.failed}", id) == 1 then redis.call("ZADD", "${BULL.ended}", at, id) end
  setRemoveOnFail(id, job, '${JSON.stringify(KEPT)}', "true")
end
local function move(id, step, at, reason, banReason, attempts)
  local job = "${jobKey("")}" .. id
  if not steps[step](id, job, at, reason, attempts) then return false end
  if banReason ~= "" then ban(id, job, at, banReason) end
  return true
end

local function trimEvents()
  redis.call("XTRIM", "${BULL.events}", "MAXLEN", "~", redis.call("HGET", "${BULL.meta}", "opts.maxLenEvents") or 10000)
end`;

export const NEWS_PAGE = 1000;

/** From the cursor given: `[events read, first event's id, last event's id, job ids…]`. A pause has the id "". */
export const NEWS = `
local events = redis.call("XRANGE", "${BULL.events}", ARGV[1], "+", "COUNT", ${NEWS_PAGE})
if #events == 0 then return {0} end
local news = {#events, events[1][1], events[#events][1]}
for _, event in ipairs(events) do
  local fields = event[2]
  if event[1] ~= ARGV[1] and fields[#fields - 1] ~= "by" and fields[2] ~= "progress" then
    if fields[3] == "jobId" then news[#news + 1] = fields[4]
    elseif fields[2] == "paused" or fields[2] == "resumed" then news[#news + 1] = "" end
  end
end
return news`;

const STATE_OF = `
local function stateOf(id)
  if redis.call("EXISTS", "${jobKey("")}" .. id) == 0 then return "gone" end
  if redis.call("ZSCORE", "${BULL.completed}", id) then return "succeeded" end
  if redis.call("HEXISTS", "${jobKey("")}" .. id, "finishedOn") == 1 then return "failed" end
  return redis.call("LPOS", "${BULL.active}", id) and "running" or "waiting"
end`;

/** For each id: its state, its scores among the delayed, the failed and the parents that wait, and some of its fields. */
export const INSPECT = `${STATE_OF}
local statuses = {}
for i, id in ipairs(ARGV) do
  local fields = redis.call("HMGET", "${jobKey("")}" .. id,
    "ats", "atm", "timestamp", "processedOn", "finishedOn", "failedReason", "rjk", "parentKey", "defa")
  statuses[i] = {stateOf(id), redis.call("ZSCORE", "${BULL.delayed}", id), redis.call("ZSCORE", "${BULL.failed}", id),
    redis.call("ZSCORE", "${BULL.waitingChildren}", id), unpack(fields)}
end
return statuses`;

/** Takes ids newest first, and puts each at the front if it is unfinished and yet stands nowhere. */
export const RESTORE = `${BASICS}${STATE_OF}
local inLine = {}
for _, list in ipairs({"${BULL.wait}", "${BULL.paused}"}) do
  for _, id in ipairs(redis.call("LRANGE", list, 0, -1)) do inLine[id] = true end
end
for _, id in ipairs(ARGV) do
  local placed = inLine[id] or redis.call("ZSCORE", "${BULL.delayed}", id) or redis.call("ZSCORE", "${BULL.prioritized}", id)
    or redis.call("ZSCORE", "${BULL.waitingChildren}", id)
  if not placed and stateOf(id) == "waiting" then
    redis.call("RPUSH", waitingLine(), id)
    emit("waiting", id)
  end
end`;

/** Takes ids, and does to each active job whose lock has run out what a BullMQ worker's own check would. */
export const RECOVER_STALLED = `${BASICS}
for _, id in ipairs(ARGV) do
  local job = "${jobKey("")}" .. id
  if redis.call("EXISTS", job .. ":lock") == 0 and redis.call("HEXISTS", job, "rjk") == 0
    and redis.call("LREM", "${BULL.active}", 1, id) == 1 and redis.call("EXISTS", job) == 1 then
    if redis.call("HINCRBY", job, "stc", 1) > ${MOST_STALLS} then redis.call("HSETNX", job, "defa", "${STALLED_TOO_OFTEN}") end
    redis.call("RPUSH", waitingLine(), id)
    emit("waiting", id, "prev", "active")
    -- Not in postern's name, so that the record follows as after any other worker's check.
    redis.call("XADD", "${BULL.events}", "*", "event", "stalled", "jobId", id)
  end
end`;

/** Takes a time and ids, and deletes those jobs unless they were sent again and have not ended by that time. */
export const FORGET = `
for i = 2, #ARGV do
  local id, job = ARGV[i], "${jobKey("")}" .. ARGV[i]
  local ended = redis.call("HGET", job, "finishedOn")
  redis.call("ZREM", "${BULL.ended}", id)
  if ended and tonumber(ended) <= tonumber(ARGV[1]) then
    redis.call("DEL", job)
    redis.call("ZREM", "${BULL.completed}", id)
    redis.call("ZREM", "${BULL.failed}", id)
  end
end`;
