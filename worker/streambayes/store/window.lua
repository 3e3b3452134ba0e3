-- What lies outside a window, as of one moment. Writes nothing.
--
-- KEYS  times, markers
-- ARGV  the samples to keep ("" for any number), the time to keep from ("" for any), the most ids to give
-- Gives the number of such samples, then the oldest of them and the oldest markers, each id followed by its time.

local times, markers = KEYS[1], KEYS[2]
local keep, from, most = ARGV[1], ARGV[2], tonumber(ARGV[3])

local outside = 0
if keep ~= "" then outside = math.max(outside, redis.call("ZCARD", times) - tonumber(keep)) end
if from ~= "" then outside = math.max(outside, redis.call("ZCOUNT", times, "-inf", "(" .. from)) end

local function oldest(key, count)
  return count > 0 and redis.call("ZRANGE", key, 0, count - 1, "WITHSCORES") or {}
end

return { outside, oldest(times, math.min(outside, most)), oldest(markers, most) }
