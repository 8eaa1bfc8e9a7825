#include "extender/certificates/x509.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <ctime>
#include <utility>
#include <vector>

#include "common/http/openssl.h"

namespace ballast::certificates {
namespace {

// Covers clocks that differ between this pod and the API servers.
constexpr Duration kBackdating = 1h;

using http::Certificate;
using http::Owned;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Extensions = std::vector<std::pair<int, std::string>>;

std::time_t EpochSeconds(WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

WallTime Expiry(const X509* certificate) {
  std::tm fields{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &fields);
  return WallTime(std::chrono::seconds(timegm(&fields)));
}

std::string Written(const auto& write) {
  const Owned<BIO, BIO_free> buffer(BIO_new(BIO_s_mem()));
  write(buffer.get());
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(buffer.get(), &data));
  return {data, size};
}

std::string Pem(const Certificate& certificate) {
  return Written([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
}

std::string Pem(const Key& key) {
  return Written([&](BIO* out) { PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

struct Request {
  std::string common_name;
  EVP_PKEY* key;
  WallTime not_before;
  WallTime not_after;
  Extensions extensions;
};

// Self-signed when there is no issuer. Null on failure.
Certificate Sign(const Request& request, X509* issuer, EVP_PKEY* issuer_key) {
  Certificate certificate(X509_new());
  X509* made = certificate.get();
  if (made == nullptr) return nullptr;
  if (issuer == nullptr) issuer = made;

  std::uint64_t serial = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) != 1) return nullptr;
  serial |= 1U;
  // The CAs in one bundle need different names.
  const std::string name = request.common_name + " " + std::to_string(serial);
  const bool filled =
      X509_set_version(made, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) == 1 &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
      X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(made), EpochSeconds(request.not_before)) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(made), EpochSeconds(request.not_after)) != nullptr &&
      X509_set_pubkey(made, request.key) == 1;
  if (!filled) return nullptr;

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : request.extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    if (!extension || X509_add_ext(made, extension.get(), -1) != 1) return nullptr;
  }
  if (X509_sign(made, issuer_key, EVP_sha256()) <= 0) return nullptr;
  return certificate;
}

Error Failure(const std::string& step) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return {"cannot " + step + ": " + (reason != nullptr ? reason : "OpenSSL gave no reason")};
}

}  // namespace

Result<Issued> Issue(const std::string& dns_name, WallTime now, Duration lifetime) {
  const Key ca_key(EVP_EC_gen("P-256"));
  const Key key(EVP_EC_gen("P-256"));
  if (!ca_key || !key) return Failure("make a key");

  const Extensions ca_extensions = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                    {NID_key_usage, "critical,keyCertSign"},
                                    {NID_subject_key_identifier, "hash"}};
  const Certificate ca = Sign({"Ballast webhook CA", ca_key.get(), now - kBackdating, now + lifetime, ca_extensions},
                              nullptr, ca_key.get());
  if (!ca) return Failure("make a CA");

  const Extensions extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                                 {NID_key_usage, "critical,digitalSignature"},
                                 {NID_ext_key_usage, "serverAuth"},
                                 {NID_authority_key_identifier, "keyid"},
                                 {NID_subject_alt_name, "DNS:" + dns_name}};
  const Certificate serving =
      Sign({"Ballast webhook", key.get(), now - kBackdating, now + lifetime, extensions}, ca.get(), ca_key.get());
  if (!serving) return Failure("make a certificate for " + dns_name);
  return Issued{Pem(ca), {Pem(serving), Pem(key)}};
}

std::optional<WallTime> UsableUntil(const http::KeyPair& pair, const std::string& ca_bundle,
                                    const std::string& dns_name, WallTime now) {
  const auto chain = http::ParseCertificates(pair.certificate);
  if (chain.empty() || !http::CheckTlsMaterial(pair, {})) return std::nullopt;

  const Owned<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  for (const Certificate& ca : http::ParseCertificates(ca_bundle)) X509_STORE_add_cert(trusted.get(), ca.get());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  if (X509_STORE_CTX_init(check.get(), trusted.get(), chain[0].get(), nullptr) != 1) return std::nullopt;
  X509_VERIFY_PARAM* parameters = X509_STORE_CTX_get0_param(check.get());
  X509_VERIFY_PARAM_set_time(parameters, EpochSeconds(now));
  X509_VERIFY_PARAM_set1_host(parameters, dns_name.data(), dns_name.size());
  const bool accepted = X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  return accepted ? std::optional(Expiry(chain[0].get())) : std::nullopt;
}

std::string WithoutExpired(const std::string& ca_bundle, WallTime now) {
  std::string kept;
  for (const Certificate& ca : http::ParseCertificates(ca_bundle)) {
    if (Expiry(ca.get()) > now) kept += Pem(ca);
  }
  return kept;
}

}  // namespace ballast::certificates
