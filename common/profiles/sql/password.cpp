#include "common/profiles/sql/password.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <memory>

namespace ballast::profiles {
namespace {

unsigned char* Octets(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

std::string DigestOf(const EVP_MD* kind, std::string_view bytes) {
  std::string digest(EVP_MD_get_size(kind), '\0');
  EVP_Digest(bytes.data(), bytes.size(), Octets(digest), nullptr, kind, nullptr);
  return digest;
}

std::string Masked(std::string bytes, std::string_view mask) {
  for (std::size_t i = 0; i < bytes.size() && !mask.empty(); ++i)
    bytes[i] = static_cast<char>(bytes[i] ^ mask[i % mask.size()]);
  return bytes;
}

}  // namespace

std::optional<std::string> Scramble(std::string_view method, std::string_view password, std::string_view nonce) {
  const bool native = method == kNativePassword;
  if (!native && method != kCachingSha2Password) return std::nullopt;
  const EVP_MD* kind = native ? EVP_sha1() : EVP_sha256();
  const std::string once = DigestOf(kind, password);
  const std::string twice = DigestOf(kind, once);
  return Masked(once, DigestOf(kind, native ? std::string(nonce) + twice : twice + std::string(nonce)));
}

Result<std::string> EncryptPassword(std::string_view password, std::string_view nonce, std::string_view public_key) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(
      BIO_new_mem_buf(public_key.data(), static_cast<int>(public_key.size())), BIO_free);
  // OpenSSL would otherwise ask the terminal for the pass phrase of a key that claims to have one.
  pem_password_cb* const no_phrase = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PUBKEY(pem.get(), nullptr, no_phrase, nullptr), EVP_PKEY_free);
  const int bits = key ? EVP_PKEY_get_bits(key.get()) : 0;
  // A small key hides nothing, and no deadline can interrupt the work on a huge one.
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(
      bits >= 2048 && bits <= 8192 ? EVP_PKEY_CTX_new(key.get(), nullptr) : nullptr, EVP_PKEY_CTX_free);
  std::string plain = Masked(std::string(password) + '\0', nonce);
  std::string encrypted(1024, '\0');
  std::size_t size = encrypted.size();
  const bool done = context && EVP_PKEY_encrypt_init(context.get()) > 0 &&
                    EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) > 0 &&
                    EVP_PKEY_encrypt(context.get(), Octets(encrypted), &size, Octets(plain), plain.size()) > 0;
  ERR_clear_error();
  if (!done) return Error{"it has no RSA key to which the password can be encrypted, so it needs TLS"};
  return encrypted.substr(0, size);
}

}  // namespace ballast::profiles
