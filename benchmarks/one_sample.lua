-- The baseline for learning. KEYS: samples, classes, counts. ARGV: id, sample, class, then features and counts.
if redis.call("HSETNX", KEYS[1], ARGV[1], ARGV[2]) == 0 then return 0 end
redis.call("HINCRBY", KEYS[2], ARGV[3], 1)
for i = 4, #ARGV, 2 do redis.call("HINCRBY", KEYS[3], ARGV[i], ARGV[i + 1]) end
return 1
