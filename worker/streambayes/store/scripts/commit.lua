-- One commit. Lua does not roll back, so everything is checked before the first write.
--
-- KEYS  state, the pause lease, feed, samples, times, markers, refinement; then the hashes of counters:
--       classes, spellings, and one for each class whose features change
-- ARGV  1: the plan (see commit.py)   2: for each hash, its class and fields   3: the changed samples

local state, pause, feed, samples, times, markers, refinement, classes, spellings = unpack(KEYS, 1, 9)
local FIRST_HASH, CHUNK = 8, 4000 -- `unpack` fails at 8,000 values
local plan, hashes = cmsgpack.unpack(ARGV[1]), cmsgpack.unpack(ARGV[2])
local call = redis.call

local function call_chunked(command, key, values)
  for first = 1, #values, CHUNK do
    call(command, key, unpack(values, first, math.min(first + CHUNK - 1, #values)))
  end
end

local function number(field)
  return tonumber(call("HGET", state, field) or 0)
end

local function digits(value)
  return string.format("%d", value) -- `tostring` rounds from 1e14
end

-- Redis is slow to print Lua's numbers, and a commit's increments have few distinct values.
local printed = setmetatable({}, { __index = function(known, value)
  known[value] = digits(value)
  return known[value]
end })

-- Redis 8 counts Lua's garbage as used memory, so a learner that has paused for room could wait for ever.
if #plan.ids == 0 then collectgarbage() end

-- Check.

for field, expected in pairs(plan.expect) do
  if (call("HGET", state, field) or "") ~= expected then return { "conflict", field } end
end
for field, expected in pairs(plan.versions) do
  if number(field) ~= expected then return { "conflict", field } end
end
for field, expected in pairs(plan.cursors) do
  if (call("HGET", state, field) or "") ~= expected then return { "conflict", "cursor" } end
end
if call("EXISTS", pause) == 1 and #plan.ids > 0 then return { "paused" } end

local count = number("samples")
if call("HEXISTS", state, "writing") == 1 then return { "damaged", "a commit failed halfway" } end
if call("ZCARD", times) ~= count or call("HLEN", samples) ~= count + call("ZCARD", markers) then
  return { "damaged", "stored samples are missing" }
end
if (call("HLEN", classes) > 0) ~= (count > 0) or (call("HLEN", spellings) > 0) ~= (count > 0) then
  return { "damaged", "its classes are missing" }
end
local new_classes = 0
for h = 3, #hashes do
  local known = call("HEXISTS", classes, hashes[h][1]) == 1
  if known ~= (call("HLEN", KEYS[FIRST_HASH + h - 1]) > 0) then
    return { "damaged", "the counters of a class are missing" }
  end
  if not known then new_classes = new_classes + 1 end
end
if new_classes > 0 and call("HLEN", classes) + new_classes > plan.class_limit then
  return { "conflict", "classes" }
end
local mass = number("mass") + plan.mass
if mass > plan.mass_limit then return { "conflict", "mass" } end

for first = 1, #plan.ids, CHUNK do
  local held = call("HMGET", samples, unpack(plan.ids, first, math.min(first + CHUNK - 1, #plan.ids)))
  for i = 1, #held do
    if (held[i] and string.sub(held[i], 1, plan.header_bytes) or "") ~= plan.headers[first + i - 1] then
      return { "conflict", "sample" }
    end
  end
end

call("XLEN", feed) -- fails on a key of another type
for _, write in ipairs({
  { "HSET", samples, "", "" }, { "HDEL", samples, "" }, { "HINCRBY", classes, "", "0" },
  { "DEL", refinement },
  { "ZADD", times, "0", "" }, { "ZREM", times, "" }, { "XADD", feed, "*", "", "" }, { "XTRIM", feed, "MINID", "0" },
}) do
  if not redis.acl_check_cmd(unpack(write)) then return { "denied", write[1] } end
end

-- Write.

call("HSET", state, "writing", "true") -- stays only if the impossible happens, and then says so

local totals = {}
for h = 1, #hashes do
  local key, fields, increments, new = KEYS[FIRST_HASH + h - 1], hashes[h][2], plan.increments[h], {}
  for i = 1, #fields do
    local total = call("HINCRBY", key, fields[i], printed[increments[i]])
    if total == 0 then call("HDEL", key, fields[i]) end
    new[i] = total
  end
  totals[h] = new
end

call_chunked("HDEL", samples, plan.removed)
call_chunked("HSET", samples, plan.entries)
call_chunked("ZREM", times, plan.former_samples)
call_chunked("ZREM", markers, plan.former_markers)
call_chunked("ZADD", times, plan.times)
call_chunked("ZADD", markers, plan.markers)
if plan.refinement then
  call("DEL", refinement)
  call_chunked("HSET", refinement, plan.refinement)
end
if #plan.ids > 0 then call("HINCRBY", state, "revision", 1) end

local set = plan.set
set.samples, set.mass = digits(call("ZCARD", times)), digits(mass)
if plan.token then
  local packed_totals = cmsgpack.pack(totals)
  -- An entry's id is the count of bytes so far, so trimming by id bounds the feed in bytes.
  local position = number("position") + #ARGV[2] + #ARGV[3] + #packed_totals + #cmsgpack.pack(set) + 200
  set.token, set.position = plan.token, digits(position)
  if plan.erases then set.erased = set.position end
  call("XADD", feed, set.position, "parent", call("HGET", state, "token"), "state", cmsgpack.pack(set),
    "names", ARGV[2], "totals", packed_totals, "samples", ARGV[3])
  call("XTRIM", feed, "MINID", digits(math.max(0, position - plan.feed_bytes)))
end
for field, value in pairs(set) do call("HSET", state, field, value) end

call("HDEL", state, "writing")
return { "ok" }
