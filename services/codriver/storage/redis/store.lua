
-- The operations of store.py.

function operations.command() return call(unpack(ARGV, taken + 1)) end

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
  return {get('started', id), get(turns, id), get('ending', id), get('agent', id), turns}
end

function operations.replies()
  local id, replies = take(1), {}
  for turn = 1, get('turns', id) or 0 do replies[turn] = get(turn, id) end
  return replies
end

-- For each settlement: the index of the reply that was taken, or else the first reply, or nil.
function operations.settle()
  local now, to_log = take(2)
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
      local reply, summary, steps, ending = unpack(replies[index])
      keep(id, turn, reply, summary)
      set('turns', id, turn)
      count(steps)
      call('ZADD', open, now, id)
      call('HDEL', questions, id)
      if to_log == '1' then log(reply) end
      if ending ~= '' then
        finish(id, ending, now, '')
        if to_log == '1' then log(ending) end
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
  local id, turn, old, new, summary, steps, now = take(7)
  if get(turn, id) ~= old then return 'changed' end
  if (cjson.decode(steps)[SPENT] or 0) > math.max(0, budget_left()) then return 'unpaid' end
  keep(id, turn, new, summary)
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
  local same = get('turns', id) == turns and (get('ending', id) or '') == old
  if not same and get('evicted', id) ~= old then return 0 end
  finish(id, ending, time, success)
  log(ending)
  return 1
end

function operations.summaries()
  local summaries = {}
  while more() do
    local id, turns = take(1), {}
    for turn = 1, get('turns', id) or 0 do turns[#turns + 1] = get('mark' .. turn, id) or nil end
    summaries[#summaries + 1] = {
      get('began', id), get('success', id), get('reviewed', id), table.concat(turns, ','),
    }
  end
  return summaries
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
    local name, capacity = take(2)
    if name == before or (not teacher and (busy[name] or 0) < tonumber(capacity)) then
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
  local name, old, new, time = take(4)
  local stored = call('HGET', records, name) or ''
  if stored ~= old then return stored == new and 1 or 0 end
  set_record(name, new, time)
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
  drop_stand_ins()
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
  local pinned = call('HGET', records, '$pinned')
  local serving, recent = pinned or newest_version(), {}
  for index, outcome in ipairs(call('ZRANGE', outcomes, 0, -1, 'REV')) do
    local turns = tonumber(get('turns', string.sub(outcome, 2))) or 1  -- Unless it was evicted.
    recent[index] = {string.sub(outcome, 1, 1), turns}
  end
  return {
    is_set_up(), call('HGETALL', counters), call('ZCARD', open), call('HGET', records, '$budget'),
    serving, call('HGET', versions, serving), pinned, recent,
  }
end
