repo:
  namespace: joulery
  api: v2.0
