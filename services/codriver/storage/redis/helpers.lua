-- What the operations share. keyspace.py joins the Lua files into one script.
-- Times stay strings wherever they are stored, because Lua would print only 14 of their digits.
local records, counters, dialogues, open, finished, outcomes, questions, outbox,
  memory, revisions, evictable, weights, versions, notes, leader, alive, evicted,
  writers, offsets = unpack(KEYS)
local taken, wrote, logged = 0, false, {}
local RECENT_OUTCOMES, SPENT, CHANGED = $recent_outcomes, '$spent', '$changed'
local FINISHED_DIALOGUES, EVICTED_DIALOGUES = $finished_dialogues, $evicted_dialogues
local FIELDS = {'started', 'began', 'turns', 'expired', 'agent', 'ending', 'success', 'reviewed'}
local READS = {
  HGET = 1, HMGET = 1, HGETALL = 1, HEXISTS = 1, HKEYS = 1, HSCAN = 1, TIME = 1, XRANGE = 1,
  ZCARD = 1, ZSCORE = 1, ZRANGE = 1,
}

local function call(command, ...)
  wrote = wrote or not READS[command]
  return redis.call(command, ...)
end
local function take(count)
  taken = taken + count
  return unpack(ARGV, taken - count + 1, taken)
end
local function more() return taken < #ARGV end
local function get(field, id) return call('HGET', dialogues, field .. ' ' .. id) end
local function set(field, id, value) call('HSET', dialogues, field .. ' ' .. id, value) end
local function log(event) logged[#logged + 1] = {call('XADD', outbox, '*', 'event', event), event} end
local function clock() local time = call('TIME') return time[1] + time[2] / 1e6 end
local function is_set_up() return call('HEXISTS', records, '$domain') == 1 end

local function count(steps)
  for name, step in pairs(cjson.decode(steps)) do call('HINCRBY', counters, name, step) end
end

local function budget_left()
  local total = string.match(call('HGET', records, '$budget') or '0', '%d+')
  return total - (call('HGET', counters, SPENT) or 0)
end

local function is_known(id) return get('started', id) or get('evicted', id) end

local function waits_for(id, turn)
  return tonumber(get('turns', id)) == turn - 1 and not get('ending', id)
end

local function insert(id, started, time)
  set('started', id, started)
  set('began', id, time)
  set('turns', id, 0)
  call('ZADD', open, time, id)
  call('HINCRBY', counters, 'dialogues', 1)
end

-- A turn's summary is stored as its 'mark'.
local function keep(id, turn, reply, summary)
  call('HSET', dialogues, turn .. ' ' .. id, reply, 'mark' .. turn .. ' ' .. id, summary)
end

local function forget(entry)
  local time, id = string.match(entry, '(%S+) (.*)')
  call('HDEL', dialogues, 'evicted ' .. id)
  if tonumber(time) > tonumber(call('HGET', records, '$forgotten') or 0) then
    call('HSET', records, '$forgotten', time)
  end
end

-- The ending stays for longer, so that the id is not given out again and an outcome can come late.
local function evict(id, time)
  set('evicted', id, get('ending', id))
  if call('RPUSH', evicted, math.ceil(time) .. ' ' .. id) > EVICTED_DIALOGUES then
    forget(call('LPOP', evicted))
  end
  for turn = 1, get('turns', id) do
    call('HDEL', dialogues, turn .. ' ' .. id, 'mark' .. turn .. ' ' .. id)
  end
  for _, field in ipairs(FIELDS) do call('HDEL', dialogues, field .. ' ' .. id) end
end

local function score(id, time, success)
  call('ZREM', outcomes, '0' .. id, '1' .. id)
  call('ZADD', outcomes, time, success .. id)
  call('ZREMRANGEBYRANK', outcomes, 0, -RECENT_OUTCOMES - 1)
end

local function finish(id, ending, time, success)
  if get('evicted', id) then
    set('evicted', id, ending)
    return success ~= '' and score(id, time, success)
  end
  set('ending', id, ending)
  call('ZREM', open, id)
  call('HDEL', questions, id)
  call('ZADD', finished, time, id)
  if success ~= '' then
    set('success', id, success)
    score(id, time, success)
  end
  if call('ZCARD', finished) > FINISHED_DIALOGUES then evict(unpack(call('ZPOPMIN', finished))) end
end

-- With the time of the event that says so, if there is one.
local function set_record(name, value, time)
  if value == '' then call('HDEL', records, name) else call('HSET', records, name, value) end
  if time ~= '' then call('HSET', records, CHANGED .. name, time) end
end

local function newest_version()
  local newest = '0'
  for _, version in ipairs(call('HKEYS', versions)) do
    if (tonumber(version) or 0) > tonumber(newest) then newest = version end
  end
  return newest
end

local function drop_stand_ins()
  for _, version in ipairs(call('HKEYS', versions)) do
    if call('HEXISTS', weights, version) == 0 then call('HDEL', versions, version) end
  end
end

-- A learner that has lost its place must not write. A replay has no holder.
local function fence()
  local holder = take(1)
  if holder ~= '' and call('HGET', leader, 'holder') ~= holder then
    error({err = 'DEPOSED this replica is no longer the learner'})
  end
end

local operations = {}
