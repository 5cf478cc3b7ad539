-- A server can lose its last writes, or be restored from an older file, and does not know that it has.
-- So each revocation leaves a stamp, which is a time in microseconds, and gates remember the latest.
-- Each write here follows a removal, after which a server that is out of memory lets a script finish.
-- `server` has the lineage, which names this data wherever it is copied, and who served it last.
local server, stamps, KEPT_STAMPS = prefix .. 'server', prefix .. 'stamps', 200000

local function lineage()
  local name = call('HMGET', server, 'lineage')[1]
  if name then return name end
  name = time[1] .. '.' .. time[2]
  call('HSET', server, 'lineage', name)
  return name
end

local function stamp_at(rank)
  return tonumber(call('ZRANGE', stamps, rank, rank)[1] or 0)
end

local function started(place)
  return tonumber(place:match('^%d+'))
end

-- The stamps last as long as any session that started before them.
local function add_stamp(stamp)
  local digits = string.format('%.0f', stamp)
  call('ZREMRANGEBYRANK', stamps, 0, -KEPT_STAMPS)
  call('ZADD', stamps, digits, digits)
  outlast(stamps, math.max(DAY, call('PTTL', places)))
end

local function end_sessions_until(stamp)
  for _, place in ipairs(call('ZRANGE', places, 0, -1)) do
    if started(place) > stamp then break end
    remove_session(place)
    -- Which makes gates ask again about each of their sessions.
    call('DEL', revocations)
  end
end

-- Takes ids. Returns those that were sessions, how many holds the others had, and what to remember.
function ops.revoke()
  local newest = started(call('ZRANGE', places, -1, -1)[1] or '0')
  local ended, remains = revoke_sessions()
  if #ended > 0 then add_stamp(math.max(time[1] * 1e6 + time[2], stamp_at(-1) + 1, newest)) end
  return {ended, remains, {lineage(), stamp_at(-1)}}
end

function ops.revocations(seen_era, seen)
  return {revoked_since(seen_era, seen), {lineage(), stamp_at(-1)}}
end

-- `run` changes with a restart or a failover, and `story` also when a primary has been a replica in between.
function ops.greet(run, story, is_persistent)
  local before = call('HMGET', server, 'run', 'story')
  if before[1] == run and before[2] == story then return lineage() end
  call('HDEL', server, 'run')
  if before[1] ~= run and is_persistent == '0' then
    -- A snapshot may lack marks, too.
    end_sessions_until(math.huge)
    call('DEL', revocations)
    ops.void_holds('all', '')
  end
  for _, id in ipairs(call('HKEYS', room('all', ''))) do
    if state_of(id) == 'approved' then void_hold(id) end
  end
  call('HSET', server, 'run', run, 'story', story)
  return lineage()
end

-- Without this stamp, any session that had started by then may be one that was revoked.
function ops.recall(stamp)
  local is_dropped = call('ZCARD', stamps) >= KEPT_STAMPS and tonumber(stamp) < stamp_at(0)
  if is_dropped or call('ZSCORE', stamps, stamp) then return end
  end_sessions_until(tonumber(stamp))
  add_stamp(tonumber(stamp))
end

