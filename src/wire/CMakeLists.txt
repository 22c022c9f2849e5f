joulery_part(wire joulery_base)
