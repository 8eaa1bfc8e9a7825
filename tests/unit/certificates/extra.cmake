target_sources(${target} PRIVATE ../extender/certificates/keeper.cpp ../extender/certificates/rotation.cpp ../extender/certificates/x509.cpp)
