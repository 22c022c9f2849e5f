joulery_part(view joulery_store)
