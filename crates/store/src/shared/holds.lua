-- A hold is a hash. `holds` has them all by expiry, and a room has the sizes of one owner's open ones.
local holds = prefix .. 'holds'

local function hold_key(id)
  return prefix .. 'hold:' .. id
end

local function room(kind, owner)
  return prefix .. 'room:' .. kind .. ':' .. owner
end

local function rooms_of(session, agent)
  return {room('session', session), room('agent', agent), room('all', '')}
end

local function state_of(id)
  local state, expires = unpack(call('HMGET', hold_key(id), 'state', 'expires'))
  return state and tonumber(expires) > now and state
end

local function shown(id)
  return {id, unpack(call('HMGET', hold_key(id), 'state', 'expires', 'shown'))}
end

local function leave_rooms(id)
  local session, agent = unpack(call('HMGET', hold_key(id), 'session', 'agent'))
  for _, key in ipairs(rooms_of(session or '', agent or '')) do call('HDEL', key, id) end
end

-- Its keys last a day longer, for a gate to put its end on the record.
local function end_at(id, expires)
  local digest, session, agent = unpack(call('HMGET', hold_key(id), 'digest', 'session', 'agent'))
  if not digest then return end
  call('HSET', hold_key(id), 'expires', expires)
  call('ZADD', holds, expires, id)
  for _, key in ipairs({hold_key(id), prefix .. 'held:' .. digest, holds, unpack(rooms_of(session, agent))}) do
    outlast(key, math.max(0, expires - now) + DAY)
  end
end

local function remove_hold(id)
  local digest = call('HGET', hold_key(id), 'digest')
  if digest and call('GET', prefix .. 'held:' .. digest) == id then call('DEL', prefix .. 'held:' .. digest) end
  leave_rooms(id)
  call('ZREM', holds, id)
  call('UNLINK', hold_key(id))
end

local function void_hold(id)
  leave_rooms(id)
  end_at(id, 0)
end

function ops.void_holds(kind, owner)
  local ids = call('HKEYS', room(kind, owner))
  for _, id in ipairs(ids) do
    call('HDEL', room(kind, owner), id)
    void_hold(id)
  end
  return #ids
end

function ops.standing(digest)
  local id = call('GET', prefix .. 'held:' .. digest)
  local state = id and state_of(id)
  return state and {id, state, call('HGET', hold_key(id), 'headers')}
end

-- After its own arguments come the most holds and bytes of each room.
function ops.add_hold(id, digest, session, agent, lifetime, headers, case, ...)
  local standing, limits, size = ops.standing(digest), {...}, #headers + #case
  if standing then return standing end
  local rooms = rooms_of(session, agent)
  for number, key in ipairs(rooms) do
    if call('HLEN', key) >= tonumber(limits[number * 2 - 1]) then return false end
    local bytes = size
    for _, other in ipairs(call('HVALS', key)) do bytes = bytes + other end
    if bytes > tonumber(limits[number * 2]) then return false end
  end
  call('HSET', hold_key(id), 'digest', digest, 'session', session, 'agent', agent, 'state', 'pending',
    'made', time[1] * 1e6 + time[2], 'headers', headers, 'shown', case)
  call('SET', prefix .. 'held:' .. digest, id)
  for _, key in ipairs(rooms) do call('HSET', key, id, size) end
  end_at(id, now + lifetime)
  return {id, 'pending', headers}
end

ops.hold_state = state_of

function ops.hold(id)
  return state_of(id) and shown(id)
end

function ops.open_holds()
  local open = {}
  for _, id in ipairs(call('HKEYS', room('all', ''))) do
    local state = state_of(id)
    if state then open[#open + 1] = {tonumber(call('HGET', hold_key(id), 'made')), id, state} end
  end
  return open
end

-- While its verdict is being recorded, a hold is locked against other verdicts and against use.
function ops.judge_hold(id, holder, verdict, lasts)
  if not state_of(id) or call('GET', prefix .. 'lock:hold ' .. id) ~= holder then return 0 end
  ops.unlock('hold ' .. id, holder)
  call('HSET', hold_key(id), 'state', verdict)
  if verdict == 'denied' then leave_rooms(id) end
  end_at(id, now + lasts)
  return 1
end

function ops.use_approval(id)
  if state_of(id) ~= 'approved' then return 'none' end
  if call('EXISTS', prefix .. 'lock:hold ' .. id) == 1 then return 'locked' end
  remove_hold(id)
  return 'used'
end

function ops.take_expired_holds(most)
  local taken = {}
  for _, id in ipairs(call('ZRANGE', holds, '-inf', now, 'BYSCORE', 'LIMIT', 0, most)) do
    if call('EXISTS', hold_key(id)) == 1 then taken[#taken + 1] = shown(id) end
    remove_hold(id)
  end
  return taken
end

