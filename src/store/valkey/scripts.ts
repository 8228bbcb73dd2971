import { FORMAT, type Row } from "../store.ts";

/** Every key postern keeps in Valkey. None has a TTL, so no `volatile-*` policy can evict one. */
export const KEYS = {
  format: "postern:format",
  /** Hash: key to `<version> <JSON>`. */
  rows: "postern:rows",
  /** Sorted set: keys by expiry time. */
  expiry: "postern:expiry",
  /** Sorted set: keys by shelf and rank. */
  shelves: "postern:shelves",
  seq: "postern:seq",
  /** Sorted set: `<seq> <JSON>` by seq. */
  history: "postern:history",
  /** Sorted set, in lexical order: `<term>\n<seq of 16 digits>`. */
  terms: "postern:terms",
  counters: "postern:counters",
};

/** Splits `<version or seq> <JSON>`. */
export function unpack<T>(text: string): Row<T> {
  const space = text.indexOf(" ");
  return { version: text.slice(0, space), value: JSON.parse(text.slice(space + 1)) };
}

/**
 * Applies a batch of changes, and answers which were applied. The first argument has, for each change,
 * `[[key, version][], removed keys, [key, expiry, score][], terms of each decision, counters]`. The second has a
 * line for each of those rows and decisions. Every call from Lua is costly, so the writes are gathered first.
 * The script begins with a write, so that a full or read-only server refuses all of it or nothing.
 */
export const COMMIT = `
redis.call("SET", "${KEYS.format}", ${FORMAT}, "NX")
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

local written, applied, decisions, sums = {}, {}, {}, {}
local function met(expectations)
  for _, expected in ipairs(expectations) do
    local put = written[expected[1]]
    local row = put and put.row or (put == nil and redis.call("HGET", "${KEYS.rows}", expected[1]))
    if (row and string.match(row, "^%S+") or "") ~= expected[2] then return false end
  end
  return true
end
for i, change in ipairs(cjson.decode(ARGV[1])) do
  local yes = met(change[1])
  applied[i] = yes and 1 or 0
  if yes then
    for _, key in ipairs(change[2]) do written[key] = false end
    for name, sum in pairs(change[5]) do sums[name] = (sums[name] or 0) + sum end
  end
  for _, put in ipairs(change[3]) do
    put.row = nextLine()
    if yes then written[put[1]] = put end
  end
  for _, terms in ipairs(change[4]) do
    local line = nextLine()
    if yes then push(decisions, line, terms) end
  end
end

local removed, rows, expiry, shelves = {}, {}, {}, {}
for key, put in pairs(written) do
  if put then
    push(rows, key, put.row)
    if put[2] ~= "" then push(expiry, put[2], key) end
    if put[3] ~= "" then push(shelves, put[3], key) end
  else
    push(removed, key)
  end
end
callWith("HDEL", "${KEYS.rows}", removed)
callWith("ZREM", "${KEYS.shelves}", removed)
callWith("HSET", "${KEYS.rows}", rows)
callWith("ZADD", "${KEYS.expiry}", expiry)
callWith("ZADD", "${KEYS.shelves}", shelves)

if #decisions > 0 then
  local first = redis.call("INCRBY", "${KEYS.seq}", #decisions / 2) - #decisions / 2
  local history, terms = {}, {}
  for i = 2, #decisions, 2 do
    local seq = string.format("%016d", first + i / 2)
    push(history, seq, seq .. " " .. decisions[i - 1])
    for _, term in ipairs(decisions[i]) do push(terms, "0", term .. "\\n" .. seq) end
  end
  callWith("ZADD", "${KEYS.history}", history)
  callWith("ZADD", "${KEYS.terms}", terms)
  for name, sum in pairs(sums) do redis.call("HINCRBY", "${KEYS.counters}", name, string.format("%d", sum)) end
end
return applied`;

/** Arguments: lowest score, highest score, new score, limit. */
export const CLAIM = `
local keys = redis.call("ZRANGE", "${KEYS.shelves}", ARGV[1], ARGV[2], "BYSCORE", "LIMIT", 0, ARGV[4])
for _, key in ipairs(keys) do redis.call("ZADD", "${KEYS.shelves}", ARGV[3], key) end
return keys`;

/** Deletes some of the rows that expired by the given time, and answers how many. Works on a full server. */
export const EXPIRE = `
local keys = redis.call("ZRANGE", "${KEYS.expiry}", "-inf", ARGV[1], "BYSCORE", "LIMIT", 0, 1000)
if #keys > 0 then
  redis.call("HDEL", "${KEYS.rows}", unpack(keys))
  redis.call("ZREM", "${KEYS.expiry}", unpack(keys))
  redis.call("ZREM", "${KEYS.shelves}", unpack(keys))
end
return #keys`;
