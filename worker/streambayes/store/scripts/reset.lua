-- Replaces a model's state whole, if its generation is still ARGV[1] ("" for no model; "*" for any).
-- The rest of ARGV is the new fields. KEYS: state, feed.

if ARGV[1] ~= "*" and (redis.call("HGET", KEYS[1], "generation") or "") ~= ARGV[1] then return 0 end
redis.call("UNLINK", KEYS[1], KEYS[2])
for i = 2, #ARGV, 2 do redis.call("HSET", KEYS[1], ARGV[i], ARGV[i + 1]) end
return 1
