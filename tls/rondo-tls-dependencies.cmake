# What a program that links rondo::tls needs. Both the build and the installed package include this.
find_package(OpenSSL 3 QUIET COMPONENTS SSL)
