joulery_part(view joulery_store joulery_wire)
