joulery_part(sim joulery_plan joulery_table)
