-- Each operation of store.py that needs more than one command. ARGV[1] names it.
-- Times stay strings wherever they are stored, because Lua would print only 14 of their digits.
local records, counters, dialogues, open, finished, outcomes, questions, outbox,
  memory, revisions, evictable, weights, versions, notes, leader, alive, evicted = unpack(KEYS)
local call, taken = redis.call, 1
local RECENT_OUTCOMES, SPENT = $recent_outcomes, '$spent'
local FINISHED_DIALOGUES, EVICTED_DIALOGUES = $finished_dialogues, $evicted_dialogues
local FIELDS = {'started', 'began', 'turns', 'expired', 'agent', 'ending', 'success', 'reviewed'}

local function take(count)
  taken = taken + count
  return unpack(ARGV, taken - count + 1, taken)
end
local function more() return taken < #ARGV end
local function get(field, id) return call('HGET', dialogues, field .. ' ' .. id) end
local function set(field, id, value) call('HSET', dialogues, field .. ' ' .. id, value) end
local function log(event) call('XADD', outbox, '*', 'event', event) end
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

local function keep(id, turn, reply, mark)
  call('HSET', dialogues, turn .. ' ' .. id, reply, 'mark' .. turn .. ' ' .. id, mark)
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

-- A learner that has lost its place must not write. A replay has no holder.
local function fence()
  local holder = take(1)
  if holder ~= '' and call('HGET', leader, 'holder') ~= holder then
    error({err = 'DEPOSED this replica is no longer the learner'})
  end
end

local operations = {}

function operations.open()
  local id, started, time, most = take(4)
  if not is_set_up() then return 'empty' end
  if is_known(id) then return 'ok' end
  if call('ZCARD', open) >= tonumber(most) then return 'full' end
  insert(id, started, time)
  log(started)
  return 'ok'
end

-- Its parts, or its ending alone if it has been evicted.
function operations.dialogue()
  local id = take(1)
  local turns = get('turns', id)
  if not turns then return get('evicted', id) end
  return {get('started', id), get(turns, id), get('ending', id), get('agent', id)}
end

function operations.replies()
  local id, replies = take(1), {}
  for turn = 1, get('turns', id) or 0 do replies[turn] = get(turn, id) end
  return replies
end

-- For each settlement: the index of the reply that was taken, or else the first reply, or nil.
function operations.settle()
  local now, logged = take(2)
  local results = {}
  while more() do
    local id, turn, deadline, agent, choices = take(5)
    local replies = {}
    for index = 1, choices do replies[index] = {take(4)} end
    local late = math.max(get('expired', id) or 0, now) >= tonumber(deadline)
    if late or not waits_for(id, turn) or (get('agent', id) or '') ~= agent then
      results[#results + 1] = get(turn, id)
    else
      local index = (#replies == 2 and budget_left() <= 0) and 2 or 1
      local reply, mark, steps, ending = unpack(replies[index])
      keep(id, turn, reply, mark)
      set('turns', id, turn)
      count(steps)
      call('ZADD', open, now, id)
      call('HDEL', questions, id)
      if logged == '1' then log(reply) end
      if ending ~= '' then
        finish(id, ending, now, '')
        if logged == '1' then log(ending) end
      end
      results[#results + 1] = index - 1
    end
  end
  return results
end

function operations.expire()
  local id, turn, deadline = take(3)
  if waits_for(id, turn) and tonumber(get('expired', id) or 0) < tonumber(deadline) then
    set('expired', id, deadline)
  end
  return get(turn, id)
end

function operations.revise()
  local id, turn, old, new, mark, steps, now = take(7)
  if get(turn, id) ~= old then return 'changed' end
  if (cjson.decode(steps)[SPENT] or 0) > math.max(0, budget_left()) then return 'unpaid' end
  keep(id, turn, new, mark)
  count(steps)
  call('ZADD', finished, 'XX', now, id)
  log(new)
  return 'ok'
end

function operations.hand_over()
  local id, old, new = take(3)
  local agent = get('agent', id) or ''
  if not call('ZSCORE', open, id) or (agent ~= old and agent ~= new) then return 0 end
  set('agent', id, new)
  return 1
end

-- It ends only a dialogue that is as its caller last saw it.
function operations.finish()
  local id, turns, old, ending, time, success = take(6)
  if get('evicted', id) == old then
    set('evicted', id, ending)
    score(id, time, success)
  elseif get('turns', id) == turns and (get('ending', id) or '') == old then
    finish(id, ending, time, success)
  else
    return 0
  end
  log(ending)
  return 1
end

function operations.restore()
  while more() do
    local id, started, began, active, steps, ending, time, success, turns = take(9)
    local new = not is_known(id)
    for _ = 1, turns do
      local turn, reply, mark = take(3)
      if new then keep(id, turn, reply, mark) end
    end
    if new then
      insert(id, started, began)
      call('ZADD', open, active, id)
      set('turns', id, turns)
      count(steps)
      if ending ~= '' then finish(id, ending, time, success) end
    end
  end
end

function operations.digests()
  local digests = {}
  while more() do
    local id, marks = take(1), {}
    for turn = 1, get('turns', id) or 0 do marks[turn] = get('mark' .. turn, id) end
    digests[#digests + 1] = {
      get('began', id), get('success', id), get('reviewed', id), table.concat(marks, ','),
    }
  end
  return digests
end

function operations.mark_reviewed()
  local id, now = take(2)
  if get('ending', id) then
    set('reviewed', id, 1)
    call('ZADD', finished, now, id)
  end
end

-- A question is its teacher, its deadline and its turn, a line each.
function operations.ask()
  local id, turn, question = take(3)
  if not waits_for(id, turn) then return false end
  local asked, busy, before, teacher = call('HGETALL', questions), {}, nil, nil
  for index = 1, #asked, 2 do
    local name = string.match(asked[index + 1], '[^\n]*')
    if asked[index] == id then before = name else busy[name] = (busy[name] or 0) + 1 end
  end
  while more() do
    local name, seats = take(2)
    if name == before or (not teacher and (busy[name] or 0) < tonumber(seats)) then
      teacher = name
    end
  end
  if teacher then call('HSET', questions, id, teacher .. '\n' .. question) end
  return teacher or false
end

function operations.drop_question()
  local id, heading = take(2)
  if string.sub(call('HGET', questions, id) or '', 1, #heading) == heading then
    call('HDEL', questions, id)
  end
end

function operations.swap()
  local name, old, new = take(3)
  local stored = call('HGET', records, name) or ''
  if stored ~= old then return stored == new and 1 or 0 end
  if new == '' then call('HDEL', records, name) else call('HSET', records, name, new) end
  while more() do log(take(1)) end
  return 1
end

operations.budget_left = budget_left

function operations.remember()
  fence()
  local horizon = take(1)
  while more() do
    local key, time, lesson, revision, event = take(5)
    if call('HEXISTS', memory, key) == 0
        or tonumber(revision) > tonumber(call('HGET', revisions, key) or 0) then
      call('HSET', memory, key, event)
      if revision ~= '0' then call('HSET', revisions, key, revision) end
      if lesson == '1' then call('ZREM', evictable, key) else call('ZADD', evictable, time, key) end
    end
  end
  for _, key in ipairs(call('ZRANGEBYSCORE', evictable, '-inf', '(' .. horizon)) do
    call('HDEL', memory, key)
    call('HDEL', revisions, key)
    call('ZREM', evictable, key)
  end
end

function operations.publish()
  fence()
  local version, published, data = take(3)
  call('HSET', weights, version, data)
  call('HSET', versions, version, published)
  while more() do
    local outdated = take(1)
    if outdated ~= call('HGET', records, '$pinned') then
      call('HDEL', weights, outdated)
      call('HDEL', versions, outdated)
    end
  end
  log(published)
end

function operations.save_notes()
  fence()
  call('DEL', notes)
  while more() do call('HSET', notes, take(2)) end
end

function operations.status()
  local pinned, newest = call('HGET', records, '$pinned'), '0'
  for _, version in ipairs(call('HKEYS', versions)) do
    if tonumber(version) > tonumber(newest) then newest = version end
  end
  return {
    is_set_up(), call('HGETALL', counters), call('ZCARD', open), call('HGET', records, '$budget'),
    call('HGET', versions, pinned or newest), pinned, call('ZRANGE', outcomes, 0, -1),
  }
end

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
function operations.beat()
  local replica, working, lease = take(3)
  if call('HGET', leader, 'holder') == replica then call('HSET', leader, 'renewed', clock()) end
  if working == '1' then call('ZADD', alive, clock(), replica) else call('ZREM', alive, replica) end
  call('ZREMRANGEBYSCORE', alive, '-inf', clock() - lease)
  return is_set_up() and call('ZRANGE', alive, 0, -1)
end

return operations[ARGV[1]]()
