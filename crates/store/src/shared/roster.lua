-- A session is a hash, which turn.lua adds to. `places` lists them by age and `expiries` by their end, each
-- under its place, which ends in its id. `revoked` has the latest ids, and `revocations` their count and era.
local places, expiries = prefix .. 'places', prefix .. 'expiries'
local revoked, revocations = prefix .. 'revoked', prefix .. 'revocations'
local KEPT_REVOCATIONS, SWEPT = 200000, 16

local function session_key(id)
  return prefix .. 'session:' .. id
end

local function id_at(place)
  return place:match('%.(.*)')
end

local function remove_session(place)
  local id = id_at(place)
  local token = call('HGET', session_key(id), 'token')
  call('UNLINK', session_key(id), prefix .. 'token:' .. (token or ''))
  call('ZREM', places, place)
  call('ZREM', expiries, place)
  ops.void_holds('session', id)
end

function ops.add_session(place, token, lifetime, session)
  local id = id_at(place)
  call('HSET', session_key(id), 'session', session, 'token', token, 'place', place, 'total', 0)
  call('PEXPIRE', session_key(id), lifetime)
  call('SET', prefix .. 'token:' .. token, id, 'PX', lifetime)
  call('ZADD', places, 0, place)
  call('ZADD', expiries, now + lifetime, place)
  outlast(places, lifetime + DAY)
  outlast(expiries, lifetime + DAY)
  for _, over in ipairs(call('ZRANGE', expiries, '-inf', '(' .. now, 'BYSCORE', 'LIMIT', 0, SWEPT)) do
    remove_session(over)
  end
end

function ops.session(id)
  return call('HGET', session_key(id), 'session')
end

function ops.session_by_token(token)
  local id = call('GET', prefix .. 'token:' .. token)
  return id and ops.session(id)
end

function ops.sessions_after(place, most)
  local page = {}
  for number, next in ipairs(call('ZRANGE', places, '(' .. place, '+', 'BYLEX', 'LIMIT', 0, most)) do
    page[number] = {next, ops.session(id_at(next))}
  end
  return page
end

function ops.marks(id)
  local marks = {}
  while true do
    local entry = call('HGET', session_key(id), '1:' .. (#marks + 1))
    if not entry then return marks end
    marks[#marks + 1] = entry:sub(17)
  end
end

local function revoke_sessions()
  local ended, remains = {}, 0
  for at = 2, #ARGV do
    local place = call('HGET', session_key(ARGV[at]), 'place')
    if place then
      remove_session(place)
      ended[#ended + 1] = ARGV[at]
      call('RPUSH', revoked, ARGV[at])
      call('HINCRBY', revocations, 'count', 1)
    else
      remains = remains + ops.void_holds('session', ARGV[at])
    end
  end
  call('LTRIM', revoked, -KEPT_REVOCATIONS, -1)
  outlast(revoked, DAY)
  outlast(revocations, DAY)
  return ended, remains
end

-- The era, the count, and the ids since `seen`, unless some of those are lost.
local function revoked_since(seen_era, seen)
  local era, count = unpack(call('HMGET', revocations, 'era', 'count'))
  if not era then
    era = time[1] .. '.' .. time[2]
    call('HSET', revocations, 'era', era)
    outlast(revocations, DAY)
  end
  count = tonumber(count) or 0
  local new = count - seen
  if era ~= seen_era or new < 0 or new > 0 and new > call('LLEN', revoked) then return {era, count, false} end
  return {era, count, new > 0 and call('LRANGE', revoked, -new, -1) or {}}
end

-- It writes, so that a server that takes no writes is found out.
function ops.beat(claim, writes)
  local standing = call('GET', prefix .. 'claim')
  if claim ~= '' and standing and standing ~= claim then
    return redis.error_reply('KEY a gate with another audit key uses it; give all the same --audit-key-file')
  end
  if writes == '0' then return end
  call('SET', prefix .. (claim == '' and 'beat' or 'claim'), claim, 'PX', 30000)
  outlast(revocations, DAY)
end

