-- Counts the primes below a limit, by trial division.
local limit = 1000000

local function is_prime(n)
  for d = 2, math.floor(math.sqrt(n)) do
    if n % d == 0 then return false end
  end
  return true
end

local count = 0
for n = 2, limit - 1 do
  if is_prime(n) then count = count + 1 end
end
print(count .. " primes below " .. limit)
