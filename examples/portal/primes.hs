-- Counts the primes below a limit, by trial division.
limit :: Int
limit = 1000000

isPrime :: Int -> Bool
isPrime n = all (\d -> n `rem` d /= 0) (takeWhile (\d -> d * d <= n) [2 ..])

main :: IO ()
main = putStrLn (show count ++ " primes below " ++ show limit)
  where
    count = length (filter isPrime [2 .. limit - 1])
