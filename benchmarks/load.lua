-- Replays prepared requests in turn, and counts the replies that lack their rows.
-- Arguments: a file of raw requests, each ended by a zero byte; a marker; how often a reply has it.

local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  requests = {}
  for raw in file:read("*a"):gmatch("(%Z+)%z") do
    table.insert(requests, raw)
  end
  file:close()
  marker, wanted, sent, bad = args[2], tonumber(args[3]), 0, 0
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

local function complete(body)
  local at = 0
  for _ = 1, wanted do
    at = body:find(marker, at + 1, true)
    if not at then
      return false
    end
  end
  return true
end

function response(status, headers, body)
  if status ~= 200 or not complete(body) then
    bad = bad + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("bad")
  end
  io.write(string.format(
    '{"replies": %d, "seconds": %f, "bad": %d, "median_ms": %f, "p99_ms": %f}\n',
    summary.requests, summary.duration / 1e6, failed,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3
  ))
end
