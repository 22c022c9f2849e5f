%% Counts the primes below a limit, by trial division.
-module(main).
-export([main/0]).

-define(LIMIT, 1000000).

is_prime(N, D) when D * D > N -> true;
is_prime(N, D) when N rem D =:= 0 -> false;
is_prime(N, D) -> is_prime(N, D + 1).

main() ->
    Count = length([N || N <- lists:seq(2, ?LIMIT - 1), is_prime(N, 2)]),
    io:format("~b primes below ~b~n", [Count, ?LIMIT]).
