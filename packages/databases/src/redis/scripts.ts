/** The scripts answer with a list of strings, of which the first says what happened. docs/database-formats.md has the keys. */

/** `refusal` finds what would fail in the commands from ARGV[first] on, by playing them through without writing. */
const COMMANDS = `
local TYPES = {
  INCRBY = 'string', HSET = 'hash', HDEL = 'hash', HINCRBY = 'hash', SADD = 'set', SREM = 'set', ZADD = 'zset',
  ZINCRBY = 'zset', ZREM = 'zset', LPUSH = 'list', RPUSH = 'list', LTRIM = 'list', XADD = 'stream',
}

local function each(first, act)
  local at = first
  while at <= #ARGV do
    local last = at + 2 + tonumber(ARGV[at + 2])
    local answer = act(ARGV[at], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 3, last))
    if answer then return answer end
    at = last + 1
  end
end

local function added(value, increment)
  if type(value) == 'string' and value ~= '0' and not string.match(value, '^%-?[1-9]%d*$') then return nil end
  local sum = tonumber(value) + tonumber(increment)
  if math.abs(tonumber(value)) < 9e18 and math.abs(sum) < 9e18 then return sum end
end

local function refusal(first)
  local seen = {}
  return each(first, function(name, key, ...)
    if redis.acl_check_cmd and not redis.acl_check_cmd(name, key, ...) then return { 'denied', name } end
    local field, value = ...
    if name == 'DEL' then seen[key] = { type = 'none', values = {} } end
    if name == 'SET' then seen[key] = { type = 'string', values = { [''] = field } } end
    if not TYPES[name] then return end
    local state = seen[key] or { type = redis.call('TYPE', key).ok, values = {}, isStored = true }
    seen[key] = state
    if state.type ~= 'none' and state.type ~= TYPES[name] then return { 'refused', name, 'holds a ' .. state.type } end
    state.type = TYPES[name]
    if name == 'HSET' or name == 'HDEL' then state.values[field] = value or '0' end
    if name ~= 'INCRBY' and name ~= 'HINCRBY' then return end
    if name == 'INCRBY' then field, value = '', field end
    local old = state.values[field]
    if not old and state.isStored then
      if name == 'INCRBY' then old = redis.call('GET', key) else old = redis.call('HGET', key, field) end
    end
    state.values[field] = added(old or '0', value)
    if not state.values[field] then return { 'refused', name, 'holds no integer, or would overflow' } end
  end)
end

local function apply(first)
  each(first, function(...) redis.call(...) end)
end
`;

/** For a hash in KEYS[1]. A script that fails halfway leaves `unfinished` set. */
const SOUND = `
if (redis.call('HGET', KEYS[1], 'format') or '1') ~= '1' then return { 'later-format' } end
if redis.call('HEXISTS', KEYS[1], 'unfinished') == 1 then return { 'unfinished' } end
`;

export const MEMORY = `return { 'ok', redis.call('INFO', 'memory') }`;

export const DELETE = `redis.call('DEL', KEYS[1]) return { 'ok' }`;

export const POSITIONS = `${SOUND}
local answer = redis.call('HGETALL', KEYS[1])
table.insert(answer, 1, 'ok')
return answer`;

/** ARGV: the owner, then each field and its "topicId offset" for if it has none. */
export const CLAIM = `${SOUND}
redis.call('HSET', KEYS[1], 'format', '1')
local answer = { 'ok' }
for at = 2, #ARGV, 2 do
  local position = string.match(redis.call('HGET', KEYS[1], ARGV[at]) or ARGV[at + 1], '^%S+ %d+') .. ' ' .. ARGV[1]
  redis.call('HSET', KEYS[1], ARGV[at], position)
  table.insert(answer, position)
end
return answer`;

/** KEYS: positions, outbox. ARGV: two counts; each field, old value and new one; outbox records; commands. */
export const WRITE = `${COMMANDS}${SOUND}
local firstRecord = 3 + 3 * tonumber(ARGV[1])
local firstCommand = firstRecord + tonumber(ARGV[2])
local stored, isMoved = { 'moved' }, false
for at = 3, firstRecord - 1, 3 do
  table.insert(stored, redis.call('HGET', KEYS[1], ARGV[at]) or '')
  isMoved = isMoved or stored[#stored] ~= ARGV[at + 1]
end
if isMoved then return stored end
local answer = refusal(firstCommand)
if answer then return answer end

redis.call('HSET', KEYS[1], 'unfinished', '1')
apply(firstCommand)
for at = firstRecord, firstCommand - 1 do redis.call('RPUSH', KEYS[2], ARGV[at]) end
for at = 3, firstRecord - 1, 3 do redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 2]) end
redis.call('HDEL', KEYS[1], 'unfinished')
return { 'ok' }`;

/** The outbox's scripts have its records in KEYS[1], and its relay in KEYS[2]. */
const RANGE = `local answer = { 'ok', redis.call('HGET', KEYS[2], 'start') or '0', redis.call('HGET', KEYS[2], 'end') or '0' }`;

export const OPEN_OUTBOX = `${RANGE}
redis.call('HSETNX', KEYS[2], 'relay', ARGV[1])
table.insert(answer, redis.call('HGET', KEYS[2], 'relay'))
return answer`;

/** ARGV: the position, and the most records. */
export const READ_OUTBOX = `${RANGE}
local first = tonumber(ARGV[1]) - tonumber(answer[2])
local ahead = tonumber(answer[3]) - tonumber(ARGV[1])
if first < 0 or ahead < 0 then return answer end
local records = redis.call('LRANGE', KEYS[1], first, first + tonumber(ARGV[2]) - 1)
if #records > ahead then answer[3] = redis.call('HINCRBY', KEYS[2], 'end', #records - ahead) end
for _, record in ipairs(records) do table.insert(answer, record) end
return answer`;

export const COUNT_OUTBOX = `return { 'ok', redis.call('LLEN', KEYS[1]) }`;

export const TRIM_OUTBOX = `${RANGE}
local count = math.min(tonumber(ARGV[1]), tonumber(answer[3])) - tonumber(answer[2])
if count > 0 then
  redis.call('HINCRBY', KEYS[2], 'start', count)
  redis.call('LTRIM', KEYS[1], count, -1)
end
return answer`;

export const RESET_OUTBOX = `redis.call('HDEL', KEYS[2], 'relay') return { 'ok' }`;

/** The inbox's scripts have an id's mark in KEYS[1], and the caller's token in ARGV[1]. */
const MARK = `
local mark = redis.call('GET', KEYS[1])
local format, state, token, result = string.match(mark or '1 free -', '^(%S+) (%S+) (%S+) ?(.*)$')
if format ~= '1' then return { 'later-format' } end
if state == 'unfinished' then return { state } end
if state == 'done' then return { state, token, result } end
if state == 'leased' and token ~= ARGV[1] then return { state } end
`;

/** ARGV[2]: the lease, in milliseconds. */
export const LEASE = `${MARK}
redis.call('SET', KEYS[1], '1 leased ' .. ARGV[1], 'PX', ARGV[2])
return { 'ok' }`;

export const GIVE_UP = `${MARK}${DELETE}`;

/** ARGV: the token, for how long to keep the id, the result, commands. */
export const FINISH = `${COMMANDS}${MARK}
local answer = refusal(4)
if answer then return answer end
redis.call('SET', KEYS[1], '1 unfinished ' .. ARGV[1])
apply(4)
redis.call('SET', KEYS[1], '1 done ' .. ARGV[1] .. ' ' .. ARGV[3], 'PX', ARGV[2])
return { 'ok' }`;
