*> Counts the primes below a limit, by trial division.
IDENTIFICATION DIVISION.
PROGRAM-ID. primes.
DATA DIVISION.
WORKING-STORAGE SECTION.
01 upper-limit CONSTANT AS 100000.
01 n BINARY-LONG.
01 d BINARY-LONG.
01 found BINARY-LONG VALUE 0.
01 shown PIC Z(8)9.
PROCEDURE DIVISION.
    PERFORM VARYING n FROM 2 BY 1 UNTIL n = upper-limit
        PERFORM VARYING d FROM 2 BY 1 UNTIL d * d > n OR FUNCTION MOD(n, d) = 0
            CONTINUE
        END-PERFORM
        IF d * d > n
            ADD 1 TO found
        END-IF
    END-PERFORM
    MOVE found TO shown
    DISPLAY FUNCTION TRIM(shown) " primes below " upper-limit
    STOP RUN.
