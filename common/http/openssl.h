#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <vector>

// Owners for OpenSSL's objects. Only source files include this.
namespace ballast::http {

template <auto Free>
struct FreeWith {
  void operator()(auto* pointer) const { Free(pointer); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, FreeWith<Free>>;
using Certificate = Owned<X509, X509_free>;

// Skips whatever is not a certificate.
std::vector<Certificate> ParseCertificates(const std::string& pem);

}  // namespace ballast::http
