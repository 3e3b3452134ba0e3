-- Returns the commands that the user may not run, and runs none. Each of ARGV is a call, with KEY for KEYS[1].

local denied = {}
for _, call in ipairs(ARGV) do
  local words = {}
  for word in string.gmatch(call, "%S+") do words[#words + 1] = word == "KEY" and KEYS[1] or word end
  if not redis.acl_check_cmd(unpack(words)) then denied[#denied + 1] = words[1] end
end
return denied
