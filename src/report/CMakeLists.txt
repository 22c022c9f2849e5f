joulery_part(report joulery_view joulery_table)
