(* Counts the primes below a limit, by trial division. *)
let limit = 1_000_000

let is_prime n =
  let rec from d = d * d > n || (n mod d <> 0 && from (d + 1)) in
  from 2

let () =
  let count = ref 0 in
  for n = 2 to limit - 1 do
    if is_prime n then incr count
  done;
  Printf.printf "%d primes below %d\n" !count limit
