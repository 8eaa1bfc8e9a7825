#include "common/http/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "common/base/system/files.h"
#include "common/base/system/program.h"
#include "common/http/openssl.h"

namespace ballast::http {
namespace {

Owned<BIO, BIO_free> Reader(const std::string& text) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string SystemRootsFile() {
  constexpr std::string_view kPrefix = "SSL_CERT_FILE=";
  for (const std::string& entry : OriginalEnvironment()) {
    if (entry.starts_with(kPrefix)) return entry.substr(kPrefix.size());
  }
  return X509_get_default_cert_file();
}

}  // namespace

std::vector<Certificate> ParseCertificates(const std::string& pem) {
  std::vector<Certificate> certificates;
  const auto reader = Reader(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) certificates.emplace_back(next);
  // Decodes the extensions now. OpenSSL would do it at first use, when several handshakes share the certificate.
  for (const Certificate& certificate : certificates) X509_check_purpose(certificate.get(), -1, 0);
  ERR_clear_error();
  return certificates;
}

Result<ServerIdentity> IdentityOf(KeyPair pair, const std::string& client_ca_file) {
  if (client_ca_file.empty()) return ServerIdentity{std::move(pair)};
  const auto client_ca = ReadFile(client_ca_file);
  if (!client_ca) return client_ca.error();
  // An empty file must not switch the check of clients off.
  if (client_ca->empty()) return Error{client_ca_file + " is empty"};
  return ServerIdentity{std::move(pair), *client_ca};
}

IdentitySource IdentityFromFiles(std::string certificate_file, std::string key_file, std::string client_ca_file) {
  return [certificate_file = std::move(certificate_file), key_file = std::move(key_file),
          client_ca_file = std::move(client_ca_file)]() -> Result<ServerIdentity> {
    const auto certificate = ReadFile(certificate_file);
    if (!certificate) return certificate.error();
    const auto key = ReadFile(key_file);
    if (!key) return key.error();
    return IdentityOf({*certificate, *key}, client_ca_file);
  };
}

Status UseKeyPair(SSL_CTX* context, const KeyPair& pair) {
  const auto chain = ParseCertificates(pair.certificate);
  if (chain.empty()) return Error{"the certificate is not in PEM form"};
  const auto no_password = [](char*, int, int, void*) { return 0; };
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(Reader(pair.key).get(), nullptr, no_password, nullptr));
  const bool usable = key && SSL_CTX_use_cert_and_key(context, chain[0].get(), key.get(), nullptr, 1) == 1;
  ERR_clear_error();
  if (!key) return Error{"the private key is not in unencrypted PEM form"};
  if (!usable) return Error{"the private key does not belong to the certificate, or is too weak"};
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  return {};
}

Status TrustOnly(SSL_CTX* context, const std::string& ca) {
  X509_STORE* store = X509_STORE_new();
  SSL_CTX_set_cert_store(context, store);
  if (ca.empty()) {
    X509_STORE_load_file(store, SystemRootsFile().c_str());
    ERR_clear_error();
    return {};
  }
  const auto certificates = ParseCertificates(ca);
  if (certificates.empty()) return Error{"the CA holds no certificate in PEM form"};
  for (const Certificate& certificate : certificates) X509_STORE_add_cert(store, certificate.get());
  // As in Go's TLS, a configured intermediate is an anchor too.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  return {};
}

Status CheckTlsMaterial(const KeyPair& pair, const std::string& ca) {
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
  if (pair != KeyPair()) {
    if (Status status = UseKeyPair(context.get(), pair); !status) return status;
  }
  return ca.empty() ? Status() : TrustOnly(context.get(), ca);
}

}  // namespace ballast::http
