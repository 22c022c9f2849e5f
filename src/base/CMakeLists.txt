joulery_part(base PkgConfig::GLIB PkgConfig::JANSSON m)
