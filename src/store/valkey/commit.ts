// The script that applies a batch of changes, and its arguments.
import { DAY, SECOND } from "../../system/clock.ts";
import { KEPT_DAYS } from "../queue.ts";
import { type Change, FORMAT, type Shelf, SHELVES, type Version } from "../store.ts";
import { QUEUE_FUNCTIONS } from "./bull-scripts.ts";
import { BULL, copyKey, jobKey, KEYS, lockKey } from "./keys.ts";

/** Each shelf has its own band of scores in one sorted set, so a row is never on two. */
const BAND = 1e13;
export const score = (shelf: Shelf, rank: number): number =>
  SHELVES.indexOf(shelf) * BAND + Math.min(rank, BAND - 1);

/** After a loss, each worker has this long to learn of it and to write again what it is running. */
const RECOVERY = 6 * SECOND;
/** A job is kept from its end, and its copy from its beginning. */
const COPY_KEPT = (KEPT_DAYS + 4) * DAY;

/** A process, and how many batches the server last said that it had committed. */
export interface Writer {
  id: string;
  batches: number;
}

export const touchesQueue = ({ enqueue, move }: Change): boolean => Boolean(enqueue?.length || move);

/** Lua refuses half a surrogate pair, and the whole batch with it. */
const wellFormed = (text: string): string => text.toWellFormed();

/** Rows, history and jobs go as lines beside the outline, as JSON inside JSON is slow to escape. */
export function encode(
  changes: Change[],
  versions: Version[],
  writer: Writer,
): { keys: string[]; values: string[] } {
  const keys = [...Object.values(KEYS), BULL.recovering];
  if (changes.some(touchesQueue)) keys.push(...Object.values(BULL));
  let lines = "";
  const outline = changes.map((change, i) => {
    const { expect = [], put = [], remove = [], record = [], count = {}, append = [], enqueue = [], move } =
      change;
    for (const { value } of put) lines += `${versions[i]} ${JSON.stringify(value)}\n`;
    for (const { value } of record) lines += `${JSON.stringify(value)}\n`;
    for (const { id, data } of enqueue) {
      lines += `${JSON.stringify(data)}\n`;
      keys.push(jobKey(id));
    }
    if (move) keys.push(jobKey(move.id), lockKey(move.id));
    return [
      expect.map(([key, expected]) => [wellFormed(key), expected ?? ""]),
      remove.map(wellFormed),
      put.map(({ key, expires = "", place, ifAbsent }) => {
        const placed = place ? score(place.shelf, place.rank) : "";
        return [wellFormed(key), `${expires}`, `${placed}`, ifAbsent ? 1 : 0];
      }),
      record.map(({ terms }) => terms.map(wellFormed)),
      count,
      append.map(({ list, member, expires }) => [wellFormed(list), wellFormed(member), `${expires}`]),
      enqueue.map(({ id, data }) => [id, data.kind]),
      move
        ? [
          move.id,
          move.step,
          `${Math.ceil(move.at)}`,
          wellFormed(move.reason ?? ""),
          move.ban ?? "",
          `${move.attempts ?? 0}`,
        ]
        : [],
    ];
  });
  return { keys, values: [JSON.stringify(outline), lines, `${Date.now()}`, writer.id, `${writer.batches}`] };
}

/**
 * Answers the writer's count of batches, the time of the latest loss, and which changes were applied. Every call
 * from Lua is costly, so the writes are gathered first. The script begins with a write, so that a full or
 * read-only server refuses all of it or nothing.
 */
export const COMMIT = `
local batches = redis.call("HINCRBY", "${KEYS.writers}", ARGV[4], 1)
local wentBack = batches <= tonumber(ARGV[5])
if wentBack then
  redis.call("HSET", "${KEYS.writers}", "lost", ARGV[3])
  redis.call("SET", "${BULL.recovering}", 1, "PX", ${RECOVERY})
end
if (wentBack or batches == 1) and tonumber(redis.call("GET", "${KEYS.format}") or 0) < ${FORMAT} then
  redis.call("SET", "${KEYS.format}", ${FORMAT})
end
local usesQueue = #KEYS > ${Object.keys(KEYS).length + 1}
${QUEUE_FUNCTIONS}
local function callWith(command, key, arguments)
  for i = 1, #arguments, 1000 do
    redis.call(command, key, unpack(arguments, i, math.min(i + 999, #arguments)))
  end
end
local function push(list, first, second)
  local size = #list
  list[size + 1], list[size + 2] = first, second
end
local lines, position = ARGV[2], 1
local function nextLine()
  local start = position
  position = string.find(lines, "\\n", start, true) + 1
  return string.sub(lines, start, position - 2)
end

-- Nothing is rolled back, so a key of the wrong type must fail the script before it has moved a job.
if usesQueue then redis.call("LLEN", "${BULL.wait}") end

local written, applied, recorded, appended, sums = {}, {}, {}, {}, {}
local function versionOf(key)
  local put = written[key]
  local row = put and put.row or (put == nil and redis.call("HGET", "${KEYS.rows}", key))
  return row and string.match(row, "^%S+") or ""
end
local function met(expectations)
  for _, expected in ipairs(expectations) do
    if versionOf(expected[1]) ~= expected[2] then return false end
  end
  return true
end
for i, change in ipairs(cjson.decode(ARGV[1])) do
  local expect, remove, puts, records, count, appends, messages, moved = unpack(change)
  local yes = met(expect) and (#moved == 0 or move(unpack(moved)))
  applied[i] = yes and 1 or 0
  if yes then
    for _, key in ipairs(remove) do written[key] = false end
    for name, sum in pairs(count) do sums[name] = (sums[name] or 0) + sum end
    for _, append in ipairs(appends) do appended[#appended + 1] = append end
  end
  for _, put in ipairs(puts) do
    put.row = nextLine()
    if yes and (put[4] == 0 or versionOf(put[1]) == "") then written[put[1]] = put end
  end
  for _, terms in ipairs(records) do
    local line = nextLine()
    if yes then push(recorded, line, terms) end
  end
  for _, message in ipairs(messages) do
    local data = nextLine()
    if yes and add(message[1], message[2], data, ARGV[3]) then
      local expires = string.format("%.0f", ARGV[3] + ${COPY_KEPT})
      written["${copyKey("")}" .. message[1]] = {"", expires, "", row = message[2] .. " " .. data}
    end
  end
end
if usesQueue then trimEvents() end

local removed, rows, expiry, shelves, lists = {}, {}, {}, {}, {}
for key, put in pairs(written) do
  if put then
    push(rows, key, put.row)
    if put[2] ~= "" then push(expiry, put[2], key) end
    if put[3] ~= "" then push(shelves, put[3], key) end
  else
    push(removed, key)
  end
end
if #appended > 0 then
  local first = redis.call("INCRBY", "${KEYS.listSeq}", #appended) - #appended
  for i, append in ipairs(appended) do
    local entry = append[1] .. string.format("\\n%016d", first + i) .. append[2]
    push(lists, "0", entry)
    push(expiry, append[3], entry)
  end
end
callWith("HDEL", "${KEYS.rows}", removed)
callWith("ZREM", "${KEYS.shelves}", removed)
callWith("HSET", "${KEYS.rows}", rows)
callWith("ZADD", "${KEYS.expiry}", expiry)
callWith("ZADD", "${KEYS.shelves}", shelves)
callWith("ZADD", "${KEYS.lists}", lists)

if #recorded > 0 then
  local first = redis.call("INCRBY", "${KEYS.seq}", #recorded / 2) - #recorded / 2
  local history, terms = {}, {}
  for i = 2, #recorded, 2 do
    local seq = string.format("%016d", first + i / 2)
    push(history, seq, seq .. " " .. recorded[i - 1])
    for _, term in ipairs(recorded[i]) do push(terms, "0", term .. "\\n" .. seq) end
  end
  callWith("ZADD", "${KEYS.history}", history)
  callWith("ZADD", "${KEYS.terms}", terms)
end
for name, sum in pairs(sums) do redis.call("HINCRBY", "${KEYS.counters}", name, string.format("%d", sum)) end
return {batches, tonumber(redis.call("HGET", "${KEYS.writers}", "lost") or 0), applied}`;
