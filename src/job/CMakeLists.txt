joulery_part(job joulery_sense joulery_store)
