--  Counts the primes below a limit, by trial division.
with Ada.Text_IO;

procedure Main is
   Limit : constant := 1_000_000;
   Count : Natural := 0;

   function Is_Prime (N : Positive) return Boolean is
      D : Positive := 2;
   begin
      while D * D <= N loop
         if N mod D = 0 then
            return False;
         end if;
         D := D + 1;
      end loop;
      return True;
   end Is_Prime;
begin
   for N in 2 .. Limit - 1 loop
      if Is_Prime (N) then
         Count := Count + 1;
      end if;
   end loop;
   Ada.Text_IO.Put_Line (Count'Image & " primes below" & Integer'Image (Limit));
end Main;
