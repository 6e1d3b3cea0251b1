-- A wrk script. It sends the file `request`, and compares every reply with the file `reply`, byte for byte but for the
-- JSON-RPC id. The id varies because a session may not have two requests with the same id in flight.
-- The handle of a cut result varies too.
-- If the file `tokens` has any, each request ends with a refresh token instead, and each reply must bring another.
-- If the file `bearers` has any, they take turns as the access token.
-- If the third argument is positive, the run stops after so many replies.

local main_thread, request_tail, reply_head, reply_tail, first_id, id_width, sent, form, tokens, is_cut, left
local request_heads = {}

-- The text before and after `id`; with no id in it, the whole text and nil.
local function split(text, id)
  local from, to = text:find(id, 1, true)
  if from then return text:sub(1, from - 1), text:sub(to + 1) end
  return text
end

local function read(path) return assert(io.open(path)):read("*a") end

local function without_handle(text)
  local from, to = text:find('\\"handle\\":\\"', 1, true)
  if from then return text:sub(1, to) .. text:sub(to + 33), true end
  return text, false
end

function setup(thread) main_thread = thread end

function init(args)
  local method, id, body = args[1], args[2], read("request")
  local function add_request()
    local head
    head, request_tail = split(wrk.format(method, nil, nil, body ~= "" and body or nil), id)
    table.insert(request_heads, head)
  end
  for bearer in read("bearers"):gmatch("%S+") do
    wrk.headers["authorization"] = "Bearer " .. bearer
    add_request()
  end
  if #request_heads == 0 then add_request() end
  left = tonumber(args[3])
  local reply
  reply, is_cut = without_handle(read("reply"))
  reply_head, reply_tail = split(reply, id)
  first_id, id_width, sent, wrong = tonumber(id), #id, 0, 0
  for token in read("tokens"):gmatch("%S+") do
    form, tokens = body, tokens or {}
    table.insert(tokens, token)
  end
end

function request()
  if tokens then return wrk.format("POST", nil, nil, form .. (table.remove(tokens) or "")) end
  sent = sent + 1
  local head = request_heads[sent % #request_heads + 1]
  return request_tail and head .. (first_id + sent) .. request_tail or head
end

local function is_expected(body)
  if tokens then
    local successor = body:match('^{"access_token":"[^"]+".*"refresh_token":"([^"]+)"')
    table.insert(tokens, successor)
    return successor
  end
  if is_cut then body = without_handle(body) end
  if not reply_tail then return body == reply_head end
  return body:sub(1, #reply_head) == reply_head and body:sub(#reply_head + id_width + 1) == reply_tail
end

function response(status, _, body)
  left = left - 1
  if left == 0 then wrk.thread:stop() end
  if status == 200 and is_expected(body) then return end
  wrong = wrong + 1
  if wrong == 1 then
    local sample = assert(io.open("wrong", "w"))
    sample:write(status, " ", body)
    sample:close()
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"answered":%d,"wrong":%d,"socket_errors":%d,"us":%d,"p50_us":%d,"p99_us":%d}',
    summary.requests, main_thread:get("wrong"), errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99)
  ))
end
