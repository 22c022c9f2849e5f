joulery_part(meter joulery_base)
