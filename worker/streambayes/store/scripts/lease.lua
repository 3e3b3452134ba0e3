-- Takes or renews the lease KEYS[1] for holder ARGV[1] and ARGV[2] milliseconds; 0 gives it up.
-- Returns 0 if another holds it.

local holder = redis.call("GET", KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
if ARGV[2] == "0" then redis.call("DEL", KEYS[1]) else redis.call("SET", KEYS[1], ARGV[1], "PX", ARGV[2]) end
return 1
