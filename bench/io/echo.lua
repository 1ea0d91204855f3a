-- wrk script for an echo server: each message is an HTTP reply, so wrk counts it when it comes back.
-- Its argument is the size of a message in bytes.
local message
local checked = false

init = function(args)
  local size = tonumber(args[1])
  local head = "HTTP/1.1 200 OK\r\nContent-Length: %7d\r\n\r\n"
  local body = size - #head:format(0)
  message = head:format(body) .. string.rep("x", body)
end

-- wrk parses the first message as a request, and does not send it.
request = function()
  if checked then return message end
  checked = true
  return wrk.format("GET", "/")
end
