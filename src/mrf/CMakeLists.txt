# vergence_add_sources(FILE...)
