-- For wrk. Arguments: method, path, body, Authorization header, number of variables.
local method, path, body, headers, variables, value

function init(args)
  method, path, body, variables = args[1], args[2], args[3], tonumber(args[5])
  headers = {["Authorization"] = args[4], ["Content-Type"] = "application/json"}
  value = os.time() % 10000 * 100000
end

function request()
  value = value + 1
  local words = {name = string.format("v%05d", math.random(variables)), value = string.format("%d", value)}
  local text = body ~= "" and body:gsub("{(%a+)}", words) or nil
  return wrk.format(method, path:gsub("{(%a+)}", words), headers, text)
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(string.format('{"requests": %d, "seconds": %f, "median": %f, "errors": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e6, errors))
end
