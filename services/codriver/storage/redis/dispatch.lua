
-- Every call starts here, with an operation, its process and the number of that one's last write.
-- Only a Redis that has gone back in time can lack that write. It then answers nothing.
local DAY = 86400000
local operation, writer, last_write = take(3)
last_write = tonumber(last_write)
if last_write > tonumber(call('ZSCORE', writers, writer) or 0) then
  call('DEL', leader)  -- So that the learner starts again from what this Redis has.
  return false
end

local result = operations[operation]() or false
if wrote then
  local now = math.floor(clock() * 1000)
  last_write = math.max(last_write + 1, now)
  if call('ZADD', writers, string.format('%d', last_write), writer) == 1 then
    call('ZREMRANGEBYSCORE', writers, '-inf', now - DAY)
  end
end
return {last_write, result, logged}
