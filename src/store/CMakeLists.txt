joulery_part(store joulery_meter)
