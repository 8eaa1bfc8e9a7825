#include "common/kube/credentials.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/text.h"

namespace ballast::kube {

Result<Credentials::Current> Credentials::Get() {
  constexpr Duration kRereadFiles = 1min;
  const Lock lock(mutex_);
  if (current_ && MonoNow() < good_until_) return *current_;
  auto loaded = FromFiles();
  // A file that is being replaced may be gone for a moment, and what we have may still be good.
  if (!loaded) return current_ ? *current_ : loaded;
  if (std::ranges::any_of(loaded->token, [](unsigned char c) { return c < ' '; })) {
    return Error{"the token is more than one line of text"};
  }
  current_ = *loaded;
  good_until_ = MonoNow() + kRereadFiles;
  return loaded;
}

void Credentials::Expire() {
  const Lock lock(mutex_);
  good_until_ = MonoTime::min();
}

Result<Credentials::Current> Credentials::FromFiles() const {
  const auto token = config_.token.Read();
  if (!token) return token.error().Within("token");
  const auto certificate = config_.certificate.Read();
  if (!certificate) return certificate.error().Within("client certificate");
  const auto key = config_.key.Read();
  if (!key) return key.error().Within("client key");
  return Current{std::string(Trim(*token)), {*certificate, *key}};
}

}  // namespace ballast::kube
