joulery_part(sense joulery_base joulery_model)
