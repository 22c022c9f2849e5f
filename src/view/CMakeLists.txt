joulery_part(view joulery_model joulery_store)
