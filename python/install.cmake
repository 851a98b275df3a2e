# The component `python`: what a wheel holds besides the package's Python files. Its prefix is site-packages.

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _native LIBRARY DESTINATION vergence ${component})
install(TARGETS vergence_cli RUNTIME DESTINATION vergence/bin ${component})
install(FILES _vergence_program.py DESTINATION . ${component})
