joulery_part(model joulery_base)
