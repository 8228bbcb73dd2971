// BullMQ's protocol, as far as postern speaks it. The library cannot join a commit, nor start a chosen job, and
// its version 6 adds jobs where a `resume` by version 5 destroys them. The tests hold this against both versions.
import { KEPT_DAYS } from "../queue.ts";
import { BULL, jobKey } from "./keys.ts";

const KEPT = { age: KEPT_DAYS * 24 * 3600 };
const OPTIONS = JSON.stringify({
  attempts: 2,
  backoff: { type: "exponential", delay: 60_000 },
  removeOnComplete: KEPT,
  removeOnFail: KEPT,
});
/** A delayed job's score is its time multiplied by this. */
export const DELAY_SCALE = 4096;

/** Events end with `by postern`, so that following the news can skip our own. */
const BASICS = `
local function emit(event, id, ...)
  local fields = {"event", event, "jobId", id, ...}
  fields[#fields + 1] = "by"
  fields[#fields + 1] = "postern"
  redis.call("XADD", "${BULL.events}", "*", unpack(fields))
end

-- Version 5 resumes by renaming paused over wait, so during a pause every job must be in paused.
local line
local function waitingLine()
  if line then return line end
  line = "${BULL.wait}"
  if redis.call("HEXISTS", "${BULL.meta}", "paused") == 0 then
    redis.call("ZADD", "${BULL.marker}", 0, "0")
    return line
  end
  line = "${BULL.paused}"
  if redis.call("EXISTS", "${BULL.wait}") == 1 then redis.call("RENAMENX", "${BULL.wait}", line) end
  while redis.call("RPOPLPUSH", "${BULL.wait}", line) do end
  return line
end`;

/** Whether a job may start now, and the period of the queue's rate limit if it has one. */
const ADMISSION = `
local function admits()
  local paused, most, rate, period = unpack(redis.call("HMGET", "${BULL.meta}", "paused", "concurrency", "max", "duration"))
  if paused or (most and redis.call("LLEN", "${BULL.active}") >= tonumber(most)) then return false end
  if rate and tonumber(redis.call("GET", "${BULL.limiter}") or 0) >= tonumber(rate) then return false end
  return true, rate and period
end`;

export const ADMITS = `${ADMISSION}
return admits() and 1 or 0`;

/** Defines `add`, `move` and `trimEvents` for the commit script. */
export const QUEUE_FUNCTIONS = `${BASICS}${ADMISSION}
local function add(id, name, data, now)
  local job = "${jobKey("")}" .. id
  if redis.call("EXISTS", job) == 1 then return end
  redis.call("LPUSH", waitingLine(), id)
  local options = '${OPTIONS.slice(0, -1)},"jobId":' .. cjson.encode(id) .. "}"
  redis.call("HSET", job, "name", name, "data", data, "opts", options, "timestamp", now, "delay", "0", "priority", "0")
  emit("added", id, "name", name)
  emit("waiting", id)
end

local function leaveLine(id)
  return redis.call("ZREM", "${BULL.delayed}", id) == 1 or redis.call("ZREM", "${BULL.prioritized}", id) == 1
    or redis.call("LREM", "${BULL.wait}", -1, id) == 1 or redis.call("LREM", "${BULL.paused}", -1, id) == 1
end
local function leaveActive(id, job)
  redis.call("DEL", job .. ":lock")
  return redis.call("LREM", "${BULL.active}", -1, id) == 1 and redis.call("EXISTS", job) == 1
end
local function finish(id, job, at, set, event, field, value, previous)
  redis.call("ZADD", set, at, id)
  redis.call("ZADD", "${BULL.ended}", at, id)
  redis.call("HSET", job, field, value, "finishedOn", at)
  if previous == "active" then redis.call("HINCRBY", job, "atm", 1) end
  emit(event, id, field, value, "prev", previous)
end

local steps = {}
function steps.start(id, job, at)
  local admitted, period = admits()
  if not admitted or not leaveLine(id) then return false end
  if period and redis.call("INCR", "${BULL.limiter}") == 1 then redis.call("PEXPIRE", "${BULL.limiter}", period) end
  redis.call("LPUSH", "${BULL.active}", id)
  -- This lock never expires, or other workers would take a sleeping machine's job for stalled.
  redis.call("SET", job .. ":lock", "postern-work")
  redis.call("HSET", job, "processedOn", at, "pb", "postern-work")
  redis.call("HINCRBY", job, "ats", 1)
  emit("active", id, "prev", "waiting")
  return true
end
function steps.withdraw(id, job, at, reason)
  if not leaveLine(id) then return false end
  finish(id, job, at, "${BULL.failed}", "failed", "failedReason", reason, "waiting")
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
  if leaveActive(id, job) then finish(id, job, at, "${BULL.failed}", "failed", "failedReason", reason, "active") end
  return true
end
function steps.again(id, job)
  local previous = redis.call("ZREM", "${BULL.failed}", id) == 1 and "failed"
    or redis.call("ZREM", "${BULL.completed}", id) == 1 and "completed"
  if not previous then return false end
  redis.call("HDEL", job, "finishedOn", "processedOn", "failedReason", "returnvalue", "atm", "stc", "defa")
  redis.call("LPUSH", waitingLine(), id)
  emit("waiting", id, "prev", previous)
  return true
end
local function move(id, step, at, reason)
  return steps[step](id, "${jobKey("")}" .. id, at, reason)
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
  if redis.call("ZSCORE", "${BULL.failed}", id) then return "failed" end
  return redis.call("LPOS", "${BULL.active}", id) and "running" or "waiting"
end`;

/** For each id: its state, its scores among the delayed and the parents that wait, and some fields of its hash. */
export const INSPECT = `${STATE_OF}
local statuses = {}
for i, id in ipairs(ARGV) do
  local fields = redis.call("HMGET", "${jobKey("")}" .. id,
    "ats", "atm", "timestamp", "processedOn", "finishedOn", "failedReason", "rjk", "parentKey")
  statuses[i] = {stateOf(id), redis.call("ZSCORE", "${BULL.delayed}", id),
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
