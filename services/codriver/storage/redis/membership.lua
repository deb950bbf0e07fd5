
-- The operations of membership.py.

-- Returns the holder's term, which begins afresh whenever another has held the place since.
function operations.lead()
  local holder, lease = take(2)
  local current, renewed, term = unpack(call('HMGET', leader, 'holder', 'renewed', 'term'))
  if current == holder then return term end
  if not is_set_up() or (current and clock() - renewed < tonumber(lease)) then return false end
  term = table.concat(call('TIME'), '.')
  call('HSET', leader, 'holder', holder, 'renewed', clock(), 'term', term)
  return term
end

function operations.resign()
  if call('HGET', leader, 'holder') == take(1) then call('DEL', leader) end
end

-- Renews what this replica holds, and returns the replicas that are working.
function operations.heartbeat()
  local replica, working, lease = take(3)
  if call('HGET', leader, 'holder') == replica then call('HSET', leader, 'renewed', clock()) end
  if working == '1' then call('ZADD', alive, clock(), replica) else call('ZREM', alive, replica) end
  call('ZREMRANGEBYSCORE', alive, '-inf', clock() - lease)
  return is_set_up() and call('ZRANGE', alive, 0, -1)
end
