vergence_add_sources(self_test.cc)
