joulery_part(plan joulery_model)
