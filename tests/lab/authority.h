#pragma once

#include <string>

#include "common/http/tls.h"
#include "tests/lab/paths.h"

namespace ballast::lab {

struct CertificateFiles {
  std::string certificate;
  std::string key;

  http::KeyPair Read() const;
};

// A certificate authority whose files live in a folder.
class Authority {
 public:
  Authority(const Folder& folder, const std::string& name);

  const std::string& File() const { return own_.certificate; }
  std::string Pem() const { return own_.Read().certificate; }
  // Good for a server and for a client.
  CertificateFiles Issue(const std::string& name, const std::string& subject = "/O=lab",
                         const std::string& alternative_names = "IP:127.0.0.1,IP:::1,DNS:localhost") const;

 private:
  const Folder& folder_;
  CertificateFiles own_;
};

}  // namespace ballast::lab
