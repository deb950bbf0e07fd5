
-- The operations of repair.py, which puts back what the log has and this Redis lacks.

-- A part of a dialogue, or 'missing', or false if it has been dropped on purpose.
local function part(field, id)
  local ending = get('evicted', id)
  if ending then return field == 'ending' and ending end
  return get(field, id) or 'missing'
end

function operations.parts()
  wrote = true  -- So that the next call notices if Redis loses what this one has seen.
  local parts = {}
  while more() do parts[#parts + 1] = part(take(2)) end
  return parts
end

local function put_reply(id, turn, reply, time, summary, steps)
  keep(id, turn, reply, summary)
  count(steps)
  call('ZADD', open, 'XX', 'GT', time, id)
  call('ZADD', finished, 'XX', 'GT', time, id)
  if tonumber(turn) > tonumber(get('turns', id)) then
    set('turns', id, turn)
    call('HDEL', questions, id)
  end
end

-- Returns how many it has put back, and how many had changed since they were read.
function operations.put_parts()
  local put, changed = 0, 0
  local forgotten = tonumber(call('HGET', records, '$forgotten') or -1)
  while more() do
    local field, id, old, new, time, blank_start, detail, steps = take(8)
    if part(field, id) ~= old then
      changed = changed + 1
    elseif is_known(id) or tonumber(time) > forgotten then
      if not is_known(id) then insert(id, blank_start, time) end
      if field == 'started' then
        set('started', id, new)
        set('began', id, time)
      elseif field == 'ending' then
        finish(id, new, time, detail)
      else
        put_reply(id, field, new, time, detail, steps)
      end
      put = put + 1
    end
  end
  return {put, changed}
end

local function is_outdated(name, time)
  return tonumber(time) < (tonumber(call('HGET', records, CHANGED .. name)) or -1)
end

-- Returns whether it has changed.
local function put_record(name, value, time)
  local old = call('HGET', records, name) or ''
  set_record(name, value, time)
  return old ~= value
end

function operations.put_budget()
  local value, time = take(2)
  return not is_outdated('$budget', time) and put_record('$budget', value, time)
end

function operations.put_pin()
  local version, time, event, published, data = take(5)
  if is_outdated('$pinned', time) then return false end
  local changed = data ~= '' and call('HGET', weights, version) ~= data
  if data ~= '' then
    call('HSET', weights, version, data)
    call('HSET', versions, version, published)
  end
  local kept = call('HEXISTS', weights, version) == 1
  changed = put_record('$pinned', kept and version or '', time) or changed
  if changed then log(event) end  -- The policies load what is pinned when they hear of a pin.
  return changed
end

-- The log has no weights for it. It stands in until the next version, so that no number is reused.
function operations.put_newest_version()
  local version, published = take(2)
  if tonumber(version) <= tonumber(newest_version()) then return false end
  drop_stand_ins()
  return call('HSET', versions, version, published)
end

function operations.save_offsets()
  fence()
  while more() do call('HSET', offsets, take(2)) end
end
