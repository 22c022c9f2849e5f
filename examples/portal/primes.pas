{ Counts the primes below a limit, by trial division. }
program Primes;

const
  Limit = 1000000;

function IsPrime(n: LongInt): Boolean;
var
  d: LongInt = 2;
begin
  while (d * d <= n) and (n mod d <> 0) do
    Inc(d);
  IsPrime := d * d > n;
end;

var
  n: LongInt;
  count: LongInt = 0;
begin
  for n := 2 to Limit - 1 do
    if IsPrime(n) then
      Inc(count);
  WriteLn(count, ' primes below ', Limit);
end.
