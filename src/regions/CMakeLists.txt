joulery_part(regions joulery_base)
