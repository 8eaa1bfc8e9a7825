#pragma once

#include <string>

#include "common/base/flags.h"
#include "common/http/address.h"

namespace ballast::extender {

struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

// For a webhook certificate that the extender makes itself.
struct OwnCertificate {
  std::string secret;
  std::string service = "ballast-webhook";
  std::string configuration = "ballast";
  Duration lifetime = 365 * 24h;
};

struct Options {
  std::string kubeconfig;
  std::string ns;
  std::string scheduler_name = "ballast-scheduler";
  http::Address scheduler_listen{"127.0.0.1", 8888};
  http::Address webhook_listen{"", 9443};
  http::Address metrics_listen{"", 8080};
  int shortlist = 100;
  TlsFiles webhook_tls;
  OwnCertificate own_certificate;
  TlsFiles scheduler_tls;
  int max_concurrent_switchovers = 2;
  log::Level log_level = log::Level::kInfo;

  void AddTo(Flags& flags);
  // For mistakes that no single flag shows.
  Status Check() const;
};

}  // namespace ballast::extender
