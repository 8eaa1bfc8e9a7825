#include "tests/lab/authority.h"

#include "common/base/system/files.h"
#include "tests/lab/await.h"
#include "tests/lab/service.h"

namespace ballast::lab {
namespace {

CertificateFiles Make(const Folder& folder, const std::string& name, std::vector<std::string> arguments) {
  CertificateFiles files{folder.Path(name + ".crt"), folder.Path(name + ".key")};
  arguments.insert(arguments.begin(), {"openssl", "req", "-x509", "-nodes", "-days", "30", "-newkey", "ec", "-pkeyopt",
                                       "ec_paramgen_curve:P-256", "-out", files.certificate, "-keyout", files.key});
  Run(std::move(arguments));
  return files;
}

}  // namespace

http::KeyPair CertificateFiles::Read() const { return {Must(ReadFile(certificate)), Must(ReadFile(key))}; }

Authority::Authority(const Folder& folder, const std::string& name)
    : folder_(folder), own_(Make(folder, name, {"-subj", "/CN=" + name})) {}

CertificateFiles Authority::Issue(const std::string& name, const std::string& subject,
                                  const std::string& alternative_names) const {
  return Make(folder_, name,
              {"-subj", subject, "-CA", own_.certificate, "-CAkey", own_.key, "-addext", "basicConstraints=CA:FALSE",
               "-addext", "subjectAltName=" + alternative_names});
}

}  // namespace ballast::lab
