#pragma once

#include <optional>
#include <string>

#include "common/base/mutex.h"
#include "common/base/time.h"
#include "common/http/tls.h"
#include "common/kube/config.h"

namespace ballast::kube {

// The token and client certificate of a Config, kept current as their files rotate. Thread-safe.
class Credentials {
 public:
  struct Current {
    std::string token;
    http::KeyPair pair;
  };

  explicit Credentials(Config config) : config_(std::move(config)) {}

  Result<Current> Get();
  // After a 401: the next Get reads the files again.
  void Expire();

 private:
  Result<Current> FromFiles() const;

  const Config config_;
  Mutex mutex_;
  std::optional<Current> current_ GUARDED_BY(mutex_);
  MonoTime good_until_ GUARDED_BY(mutex_);
};

}  // namespace ballast::kube
