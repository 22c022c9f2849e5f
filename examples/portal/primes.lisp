;; Counts the primes below a limit, by trial division.
(defconstant +limit+ 1000000)

(defun primep (n)
  (loop for d from 2 to (isqrt n) never (zerop (mod n d))))

(format t "~d primes below ~d~%" (loop for n from 2 below +limit+ count (primep n)) +limit+)
