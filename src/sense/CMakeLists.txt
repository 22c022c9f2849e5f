joulery_part(sense joulery_base)
